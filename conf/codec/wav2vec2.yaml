defaults: [whisper, _self_]
model: facebook/wav2vec2-base-960h
