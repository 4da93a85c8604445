_target_: speechsquad.components.asr.transformers.TransformersWhisper
model: openai/whisper-tiny
