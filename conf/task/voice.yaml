_target_: speechsquad.tasks.voice.voice
output: null  # a folder; null means the run's
