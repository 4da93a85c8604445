"""Runs one point and records how it ended, whatever happens; and closes a sweep."""

import sys
from collections.abc import Callable
from typing import Any

from speechsquad.config import Config, bound, validated
from speechsquad.errors import Problem, cause
from speechsquad.results import tracking
from speechsquad.results.folders import ERROR, Run, Sweep
from speechsquad.results.tables import show_run, show_sweep


def run_point(resolve: Callable[[], dict[str, Any]], run: Run, sweep: Sweep | None) -> bool:
    """Whether the task finished and its results were logged. `resolve` gives the point's config."""
    try:
        with run.recording():
            config = validated(Config, resolve())
            if (figures := bound("task", config.task, config=config, run=run)()) is not None:
                run.write_summary(figures)
    except (Problem, OSError) as error:
        report(str(error))
    except Exception as error:
        report(f"{cause(error)} (the traceback is in {run.folder / ERROR})")
    finally:
        if run.summary():
            show_run(run)
        # A mistyped setting is worth no entry in MLflow, except as a hole in a sweep.
        logged = not (run.measures or sweep) or _logged(tracking.log_run, run, sweep)
    return logged and run.status == "FINISHED"


def finish_sweep(sweep: Sweep, whole: bool) -> bool:
    """Whether every point finished and was logged."""
    from speechsquad.results.answers import shared_figures
    from speechsquad.results.clips import clip_figures

    if not (runs := sweep.runs()):
        return False
    by_clips, sweep.domains = clip_figures(runs)
    sweep.shared = shared_figures(runs) | by_clips
    sweep.save()
    show_sweep(sweep, runs)
    finished = all(run.status == "FINISHED" for run in runs)
    status = "KILLED" if not whole else "FINISHED" if finished else "FAILED"
    return _logged(tracking.finish_sweep, sweep, status) and finished and all(run.mlflow_run_id for run in runs)


def report(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr, flush=True)


def _logged(log: Any, *arguments: Any) -> bool:
    try:
        log(*arguments)
    except Problem as error:
        report(str(error))
        return False
    return True
