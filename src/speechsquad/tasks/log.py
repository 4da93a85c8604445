"""Logs to MLflow what it did not take at the time."""

from speechsquad.results import tracking
from speechsquad.results.comparing import compare
from speechsquad.results.finding import find_study
from speechsquad.results.folders import SWEEP, Run, Sweep


def log(sweep: str | None) -> None:
    if ((folder := find_study(sweep)) / SWEEP).exists():
        runs = (found := Sweep.open(folder)).runs()
        compare(found, runs)
        tracking.log_sweep(found, "FINISHED" if all(r.status in ("FINISHED", "SKIPPED") for r in runs) else "FAILED")
    else:
        tracking.log_run(Run.open(folder), None)
    print(f"MLflow has {folder}")
