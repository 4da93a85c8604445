# @package _global_
asr:
  _target_: speechsquad.components.asr.espnet.EspnetRecognizer
  # A name in ESPnet's zoo, or a packed .zip
  model: byan/librispeech_asr_train_asr_conformer_raw_bpe_batch_bins30000000_accum_grad3_optim_conflr0.001_sp
  options: {beam_size: 10, ctc_weight: 0.3, lm_weight: 0.3}  # for Speech2Text
placement:
  asr: {python: .envs/espnet/bin/python}
