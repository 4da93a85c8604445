# @package _global_
defaults:
  - override /codec: mimi
  - override /corpus: librispeech
task:
  _target_: speechsquad.tasks.ctc.ctc
  train: train-clean-100  # null means the whole corpus
  dev: dev-clean  # for each of these two, null holds out a tenth of the training speakers
  test: test-clean
  recipe:
    units: 1024  # in each direction
    layers: 2
    batch_size: 4
    learning_rate: 0.0001
    max_epochs: 1000
    patience: 7  # epochs with no better dev loss, after which it stops
