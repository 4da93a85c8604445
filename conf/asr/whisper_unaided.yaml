# Whisper with no help from the passage, to compare on equal terms.
defaults: [whisper, _self_]
use_passage: false
