defaults: [folder, _self_]
name: librispeech
hub: sanchit-gandhi/librispeech-data
transcripts: true
hub_split: test.clean
hub_splits:
  train-clean-100: train.clean.100
  dev-clean: validation.clean
  dev-other: validation.other
  test-clean: test.clean
  test-other: test.other
