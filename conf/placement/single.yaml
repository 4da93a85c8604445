# All three stages in one process, on the CPU.
workers: null  # steps that run at once in a process; null means one for each core
threads: null  # threads within one step; null means one for each core, up to 4
asr: &stage
  device: cpu  # or cuda, cuda:1 ...
  precision: null  # int8, float16, bfloat16 or float32; null is the engine's choice for the device
  threads: null  # in place of placement.threads
  process: false  # true makes the stage a microservice, as does any of the three below
  cores: null  # the CPU cores that it may use: [0,2] or 0-3
  replicas: 1  # processes; each call goes to the least busy
  python: null  # the interpreter of another environment
qa: *stage
tts: *stage
codec:
  device: cpu  # also of the speaker model and the CTC probe
