_target_: speechsquad.components.codec.quantized.Encodec
model: facebook/encodec_24khz
codebooks: 8  # of 32, at 750 bit/s each
