# @package _global_
# Optuna searches for low latency and high F1 together. A point that is not valid counts as a failed trial.
defaults:
  - override /data: squad
  - override /hydra/sweeper: optuna
questions: 200
objectives: [latency_p50_ms, f1]
hydra:
  mode: MULTIRUN
  sweeper:
    direction: [minimize, maximize]
    n_trials: 20
    n_jobs: 1
    max_failure_rate: 1.0
    sampler: {seed: 0}
    params:
      repeat: 0
      asr.model: choice(openai/whisper-tiny, openai/whisper-base, openai/whisper-small)
      asr.use_passage: choice(true, false)
      qa: choice(tinyroberta, roberta)
      chunk_size: choice(50, 100, 200, 400)
