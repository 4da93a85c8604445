_target_: speechsquad.tasks.listen.listen
runs: null  # folders of runs or sweeps; null means the latest in outputs/
clips: 20  # answers from each run
audio_url: https://YOUR-HOST/audio  # where you will serve the test's audio/ for Mechanical Turk
folder: null  # the test's folder; null makes one in the run's
ratings: null  # files, or a folder of them: score that test
