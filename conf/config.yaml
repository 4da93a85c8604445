defaults:
  - _self_
  - help
  - codec: none  # these two before the tasks, some of which choose their own
  - corpus: null
  - task: benchmark
  - placement: single  # before the engines, some of which name their interpreter
  - asr: whisper
  - qa: tinyroberta
  - tts: piper
  - data: sample
  - load: closed
  - ablate: null
  - sweep: null
  - runner: local
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

streams: 4  # questions in flight at once
chunk_size: 200  # ms of audio in each message
questions: null  # how many are measured; null means 5 for each stream, and at least 20
seed: 0  # fixes the order of the questions
target: null  # HOST:PORT of a server to measure in place of ours
timeout_s: 120  # a question fails after this long with no progress from the server
answer_format: float32  # what the server's answer audio is: float32 or int16
experiment: speechsquad  # MLflow's

repeats: 1  # runs of each point of a sweep, interleaved
repeat: 0  # which of those this is
resume: false  # true takes over the points that have finished, in this folder or beside it
stop_above_ms: null  # a sweep skips more streams once a point's P50 is above this, or it fails
objectives: null  # the figures that a sweeper optimizes

rough:  # what is done to each question's audio
  snr_db: null  # seeded white noise
  lead_ms: 0  # silence before it
  tail_ms: 0  # silence after it

answers:
  keep: 100  # among this many first questions, each answer that is not empty is saved, for listening tests
  judge: false  # true adds predicted_mos and answer_wer of those, after the timed part

connection:  # to `target`. Call metadata, such as an API key, comes from SPEECHSQUAD_METADATA=name=value,name=value.
  tls: null  # null is false, but refuses to send metadata to another machine in the clear
  ca: null  # a PEM file of the authorities to trust, in place of gRPC's own
  certificate: null  # with `key`, PEM files for a server that checks its clients
  key: null

generator:
  workers: null  # processes on each machine; null means as many as the load needs
  channels: null  # connections; null means one for each 100 streams
  lost_after_s: 30  # a worker that is silent for this long is lost, and the run is invalid

service:
  work_ahead: true  # answer the question so far on idle cores while the user speaks
  oldest_first: true  # false shares the cores evenly among the waiting questions
  reuse_no_answer: true  # synthesize "No answer" once
  batch_size: 8  # the most questions in one call, for engines that batch
  max_streams: 10000
  idle_timeout_s: 60  # drop a client that neither sends nor reads for this long

hydra:
  job:
    name: speechsquad
  output_subdir: null
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweeper:
    params:
      repeat: range(${repeats})  # first, so that it varies slowest
  callbacks:
    sweep_start:
      _target_: speechsquad.cli.SweepStart
