# 240 model-written questions. They are not SQuAD, and their scores are not comparable with SQuAD's.
name: sample
path: null  # a SQuAD-format file to use instead
manifest: null  # your recordings; null synthesizes the questions in the voices below
voices: [en_US-ljspeech-medium, en_US-john-medium, en_US-kristin-medium]
