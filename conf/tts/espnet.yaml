# @package _global_
tts:
  _target_: speechsquad.components.tts.espnet.EspnetSynthesizer
  model: espnet/kan-bayashi_ljspeech_vits  # a name in ESPnet's zoo, or a packed .zip
  options: {always_fix_seed: true}  # for Text2Speech
placement:
  tts: {python: .envs/espnet/bin/python}
