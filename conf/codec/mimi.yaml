_target_: speechsquad.components.codec.quantized.Mimi
model: kyutai/mimi  # a hub name or a folder
codebooks: 8  # of 32, at 137.5 bit/s each; CodecBench keeps all
