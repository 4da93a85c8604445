# @package hydra.help
template: |
  speechsquad: how fast and how right is a voice assistant?

  Give settings as key=value. With -m, key=a,b runs every combination.

    speechsquad                                             the built-in sample
    speechsquad -m asr=kaldi,whisper streams=1,16,128       a sweep
    speechsquad data=squad questions=500 chunk_size=100     SQuAD 2.0 dev, downloaded
    speechsquad data=squad data.manifest=questions.jsonl    your own recordings
    speechsquad target=HOST:PORT streams=64                 someone else's server
    speechsquad load=poisson load.rate=5 load.duration_s=60 an open loop
    speechsquad task=capacity task.p95_ms=1000              the most streams within limits
    speechsquad task=calibrate                              the load generator's own ceiling and error
    speechsquad task=serve task.port=1337                   the service alone
    speechsquad task=accuracy data=squad questions=2000     unpaced: typed against spoken
    speechsquad task=voice data=squad questions=500         question audio and its manifest
    speechsquad task=score data=squad task.predictions=FILE
    speechsquad task=check asr=pocketsphinx                 hold engines to their contract
    speechsquad task=reconstruct codec=mimi corpus=folder corpus.path=DIR     also task=classify, task=ctc
    speechsquad sweep=scaling repeats=3 runner=slurm        a named study
    speechsquad task=report                                 the latest sweep's report; task=listen for a MOS test

  streams      questions in flight at once
  chunk_size   ms of audio in each message
  questions    how many are measured (null: 5 for each stream, and at least 20)
  seed         fixes the order of the questions

  Results go to outputs/, and to MLflow in outputs/mlflow.db or at MLFLOW_TRACKING_URI.

  == Choices ==
  $APP_CONFIG_GROUPS
  == Settings, with the choices given ==
  $CONFIG
  --hydra-help lists Hydra's own flags.
