# All three stages in one process, on the CPU.
workers: null  # steps that run at once; null means one for each core
threads: null  # threads within one step; null means one for each core, up to 4
