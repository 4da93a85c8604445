_target_: speechsquad.tasks.score.score
predictions: ???
missing: refuse  # for questions with no prediction: refuse, skip or zero
