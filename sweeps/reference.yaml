# @package _global_
# The same table with NVIDIA's choices. It needs a MaryTTS server.
defaults:
  - override /data: squad
  - override /asr: kaldi_librispeech
  - override /qa: distilbert
  - override /tts: marytts
  - override /placement: microservices
stop_above_ms: 5000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      streams: 1,2,4,8,16,32,64,128,256,512,1024,2048,4096,8192
