# @package _global_
# Recognizers, none with help from the passage.
defaults:
  - override /data: squad
questions: 200
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      asr: whisper_unaided,faster_whisper,wav2vec2,kaldi,icefall,pocketsphinx
