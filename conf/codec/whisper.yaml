# For the probes.
_target_: speechsquad.components.codec.encoders.SpeechEncoder
model: openai/whisper-base
layer: top  # or mean, of all layers
