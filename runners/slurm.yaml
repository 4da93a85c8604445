# @package _global_
# Each point is a job of one array. Timed tasks get a whole node, and a placement on cuda one GPU.
defaults:
  - override /hydra/launcher: submitit_slurm
hydra:
  launcher:
    name: speechsquad
    partition: null
    timeout_min: 240
    cpus_per_task: 8  # for untimed tasks
    gpus_per_node: null
    array_parallelism: 16
