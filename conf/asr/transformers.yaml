_target_: speechsquad.components.asr.transformers.Transformers
model: openai/whisper-tiny  # any CTC or sequence-to-sequence recognizer: a hub name or a folder
