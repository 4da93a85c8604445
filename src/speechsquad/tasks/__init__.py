"""One file for each task: the only place where the parts meet.

A task is a function of `config`, `run` and the settings in its YAML. One that measures returns its figures.
"""

TIMED_TASKS = ("benchmark", "capacity", "calibrate")  # these need the machine to themselves
MEASURING_TASKS = (*TIMED_TASKS, "accuracy", "score", "reconstruct", "classify", "ctc")
