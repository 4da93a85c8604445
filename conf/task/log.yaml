_target_: speechsquad.tasks.log.log
sweep: null  # the folder of a sweep or a run, or a sweep's name; null means the latest in outputs/
