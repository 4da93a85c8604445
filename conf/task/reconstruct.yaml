# @package _global_
defaults:
  - override /codec: mimi
  - override /corpus: sample
task:
  _target_: speechsquad.tasks.reconstruct.reconstruct
  metrics: null  # a list; null takes those that suit corpus.domain
  speaker_model: microsoft/wavlm-base-plus-sv  # any x-vector model; resemblyzer needs no download
  visqol_mode: null  # speech or audio; null follows corpus.domain
  pairs: 5  # clips saved before and after, to listen to
