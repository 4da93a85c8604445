_target_: speechsquad.tasks.benchmark.benchmark
