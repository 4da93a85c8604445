# @package _global_
# What the length of a message costs.
defaults:
  - override /data: squad
streams: 8
questions: 200
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      chunk_size: 20,50,100,200,400,800
