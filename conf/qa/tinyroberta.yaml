_target_: speechsquad.components.qa.extractive.ExtractiveReader
model: deepset/tinyroberta-squad2  # a hub name or a folder, in the transformers format
window_tokens: 384
stride_tokens: 128  # how far the windows over a long passage overlap
max_answer_tokens: 30
