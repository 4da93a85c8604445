# @package _global_
# A probe that a CPU trains in minutes. Its scores are not comparable with the full one's.
defaults:
  - ctc
  - override /corpus: sample
  - _self_
task:
  train: null
  dev: null
  test: null
  recipe: {units: 128, layers: 1, learning_rate: 0.003, max_epochs: 20, patience: 4}
