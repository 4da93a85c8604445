_target_: speechsquad.components.tts.espeak.Espeak
voice: en-us
words_per_minute: 175
