# @package _global_
defaults:
  - override /codec: mimi
  - override /corpus: sample
task:
  _target_: speechsquad.tasks.classify.classify
  folds: 5  # that keep each group on one side; or corpus, for the corpus's own
  shuffle_labels: false  # true shows what chance scores
  recipe: {epochs: 20, batch_size: 16, learning_rate: 0.001, standardize: false}  # CodecBench's
