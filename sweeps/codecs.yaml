# @package _global_
# Reconstruction against bitrate. Choose a corpus.
defaults:
  - override /task: reconstruct
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      codec: g711,opus6,opus,opus24,mimi4,mimi8,mimi16,mimi32,encodec,dac
