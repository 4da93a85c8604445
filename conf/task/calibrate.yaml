# @package _global_
streams: 512  # where the search begins
task:
  _target_: speechsquad.tasks.calibrate.calibrate
  error_p99_ms: 20  # the most latency that the generator may add
  answer_ms: 1900  # the mean length of a real answer
  up_to: 32768
  precision: 0.15
