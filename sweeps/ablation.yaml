# @package _global_
# Each optimization switched off in turn. Two streams show its latency; 80 saturate two cores, and show its capacity
# (q/s) and its F1. On a larger machine, give more: streams=2,320.
defaults:
  - override /data: squad
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      streams: 2,80
      ablate: none,work_ahead,check_drafts,short_window,use_passage,int8_reader,stream_tts,trim_tts,reuse_no_answer,oldest_first,batching,threads
