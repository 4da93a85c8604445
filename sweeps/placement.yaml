# @package _global_
# What the hops between microservices cost.
defaults:
  - override /data: squad
questions: 160
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      placement: single,microservices
      streams: 4,16,32
