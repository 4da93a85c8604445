# @package _global_
# What each bitrate costs in answers, with no help from the passage.
defaults:
  - override /task: accuracy
  - override /data: squad
  - override /asr: whisper_unaided
questions: 2000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      codec: none,g711,opus24,opus,opus6,mimi32,mimi16,mimi8,mimi4
