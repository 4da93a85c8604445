# For asr=torchaudio. `make environments` builds it in .envs/torchaudio.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch=2.10
  - torchaudio=2.10
  - pip
  - pip:
      - sentencepiece
      - -r stage.txt
