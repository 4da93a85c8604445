_target_: speechsquad.components.asr.icefall.Icefall
model: csukuangfj/sherpa-onnx-streaming-zipformer-en-2023-06-26  # a hub name or a folder
checkpoint: epoch-99-avg-1-chunk-16-left-128  # as in encoder-CHECKPOINT.int8.onnx
