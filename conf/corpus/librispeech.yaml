# Human speech for task=accuracy.
name: librispeech
path: ???  # a split, such as LibriSpeech/test-other
