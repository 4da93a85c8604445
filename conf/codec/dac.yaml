_target_: speechsquad.components.codec.quantized.Dac
model: descript/dac_16khz
codebooks: 12  # of 12, at 500 bit/s each
