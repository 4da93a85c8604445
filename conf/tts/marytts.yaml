# NVIDIA's synthesizer: a MaryTTS server that you run.
_target_: speechsquad.components.tts.marytts.MaryTts
url: http://127.0.0.1:59125
voice: cmu-slt-hsmm
locale: en_US
rate_hz: 22050  # what the audio is converted to
