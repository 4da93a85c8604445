# @package _global_
# Recognition and reading on the GPU, batched and in half precision.
defaults: [single@placement, _self_]
placement:
  asr: {device: cuda, precision: float16}
  qa: {device: cuda, precision: float16}
  codec: {device: cuda}
service: {batch_size: 64}
