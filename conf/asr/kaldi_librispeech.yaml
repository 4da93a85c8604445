# NVIDIA's recognizer: Kaldi's LibriSpeech model, 845 MB.
defaults: [kaldi, _self_]
name: vosk-model-en-us-librispeech-0.2
sha256: null  # none is known; give one to have the download verified
