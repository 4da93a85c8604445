_target_: speechsquad.tasks.check.check
component: null  # asr, qa or tts; null checks all three
trained: true  # false leaves out the checks that need a model trained on English
