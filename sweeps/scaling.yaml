# @package _global_
# The benchmark's table. It skips the rest once the median answer takes 5 s.
defaults:
  - override /data: squad
stop_above_ms: 5000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      streams: 1,2,4,8,16,32,64,128,256,512,1024,2048,4096,8192
