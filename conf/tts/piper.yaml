_target_: speechsquad.components.tts.piper.Piper
voice: en_US-ljspeech-medium  # a single-speaker voice of rhasspy/piper-voices, or an .onnx file
stream: true  # run the vocoder in windows, and send each as it is made
trim: true  # drop the silence that the voice puts before the first sound
