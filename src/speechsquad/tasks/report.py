"""The report of a sweep or a run, from its folders alone."""

from speechsquad.results import tracking
from speechsquad.results.finding import find_study
from speechsquad.results.folders import SWEEP, Sweep
from speechsquad.results.report import write_report


def report(sweep: str | None, baseline: str | None) -> None:
    folder = find_study(sweep)
    print(f"Report: {write_report(folder, baseline)}")
    if (folder / SWEEP).exists():
        tracking.attach_report(Sweep.open(folder))
