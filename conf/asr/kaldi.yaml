_target_: speechsquad.components.asr.kaldi.Kaldi
model: null  # a Vosk model's folder; null takes the one below from the cache, or downloads it
name: vosk-model-small-en-us-0.15
url: https://alphacephei.com/vosk/models/${.name}.zip
sha256: 30f26242c4eb449f948e42cb302dd7a686cb29a3423a8367f99ff41780942498
