_target_: speechsquad.components.asr.faster_whisper.FasterWhisper
model: openai/whisper-tiny
