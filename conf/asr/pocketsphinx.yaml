_target_: speechsquad.components.asr.pocketsphinx.PocketSphinx
decoders: 6  # questions decoded while they are spoken, at 100 MB each; that many keep a core busy
