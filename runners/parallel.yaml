# @package _global_
# Untimed points side by side on this machine. A timed point still runs alone.
defaults:
  - override /hydra/launcher: joblib
hydra:
  launcher:
    n_jobs: 2
