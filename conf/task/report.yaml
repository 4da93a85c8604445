_target_: speechsquad.tasks.report.report
sweep: null  # the folder of a sweep or a run, or a sweep's name; null means the latest in outputs/
baseline: null  # words of a point's name, such as asr=kaldi; null means the first valid point
