# A baseline for the probes.
_target_: speechsquad.components.codec.classical.LogMel
