# @package _global_
asr:
  _target_: speechsquad.components.asr.torchaudio.Emformer
  bundle: torchaudio.pipelines.EMFORMER_RNNT_BASE_LIBRISPEECH  # any RNNTBundle that can be imported
  beam: 10
placement:
  asr: {python: .envs/torchaudio/bin/python}
