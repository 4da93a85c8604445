# For asr=espnet and tts=espnet. `make environments` builds it in .envs/espnet.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch=2.10
  - torchaudio=2.10
  - pip
  - pip:
      - espnet==202511
      - espnet_model_zoo==0.1.7
      - setuptools<74  # the zoo imports distutils
      - -r stage.txt
