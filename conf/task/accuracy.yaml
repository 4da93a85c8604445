_target_: speechsquad.tasks.accuracy.accuracy
spoken: true  # false scores the typed questions alone, and needs no audio
