_target_: speechsquad.components.asr.whisper.Whisper
model: openai/whisper-base  # a hub name or a folder, in the transformers format
use_passage: true  # prompt with the passage, and favour its words
short_window: true  # encode a sample of the padding to 30 s, not all of it
check_drafts: true  # check several likely tokens in one decoder call
