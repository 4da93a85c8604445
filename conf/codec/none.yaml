_target_: speechsquad.components.codec.classical.NoCodec
