"""Runs one point and records how it ended, whatever happens; and closes a sweep."""

import fcntl
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from speechsquad import resuming
from speechsquad.config import Config, bound, validated
from speechsquad.errors import Problem, cause
from speechsquad.processes import end_with_parent
from speechsquad.results import tracking
from speechsquad.results.folders import ENVIRONMENT, ERROR, Run, Sweep
from speechsquad.results.terminal import show_run, show_sweep
from speechsquad.service import warm
from speechsquad.tasks import MEASURING_TASKS, TIMED_TASKS


def run_point(resolve: Callable[[], dict[str, Any]], run: Run, sweep: Sweep | None, at_home: bool) -> bool:
    """Whether the task finished and its results were logged. `resolve` gives the point's config.

    A point that is not `at_home` runs in another process, perhaps on another machine. It leaves MLflow to the sweep.
    """
    if not at_home:
        end_with_parent()
    try:
        with run.recording():
            _perform(validated(Config, resolve()), run, sweep)
    except (Problem, OSError) as error:
        report(cause(error))
    except Exception as error:
        report(f"{cause(error)} (the traceback is in {run.folder / ERROR})")
    finally:
        if not (sweep and at_home):
            warm.release()
        if run.summary() and at_home:
            show_run(run)
        # A mistyped setting is worth no entry in MLflow, except as a hole in a sweep.
        began = run.measures and (run.status == "FINISHED" or (run.folder / ENVIRONMENT).exists())
        logged = not (at_home and (began or sweep)) or _done(tracking.log_run, run, sweep)
    return logged and run.status == "FINISHED"


def finish_sweep(sweep: Sweep, whole: bool) -> bool:
    """Whether every point finished or was skipped, and all was logged."""
    from speechsquad.results.comparing import compare
    from speechsquad.results.report import write_report

    warm.release()
    _lock_file(sweep).unlink(missing_ok=True)
    if not (runs := sweep.runs()):
        return False
    compared = _done(compare, sweep, runs)
    show_sweep(sweep, runs)
    reported = not any(run.measures for run in runs) or _done(lambda: print(f"Report: {write_report(sweep.folder)}"))
    finished = all(run.status in ("FINISHED", "SKIPPED") for run in runs)
    status = "KILLED" if not whole else "FINISHED" if finished else "FAILED"
    return _done(tracking.log_sweep, sweep, status) and finished and compared and reported


def report(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr, flush=True)


def _perform(config: Config, run: Run, sweep: Sweep | None) -> None:
    task, kind = bound("task", config.task, config=config, run=run), config.task["_target_"].rpartition(".")[2]
    if config.repeats > 1 and not sweep:
        raise Problem("repeats needs a sweep: add -m")
    run.fingerprint = resuming.fingerprint(config) if kind in MEASURING_TASKS else None
    if config.resume and run.fingerprint and resuming.take_over(run, (sweep or run).folder):
        print(f"Finished already, in {run.resumed_from}", file=sys.stderr)
    elif sweep and config.stop_above_ms and (reason := _overloaded(config, run, sweep)):
        run.status, run.error = "SKIPPED", reason
    else:
        with _turn(sweep, alone=kind in TIMED_TASKS):
            if (figures := task()) is not None:
                run.write_summary(figures)


def _overloaded(config: Config, run: Run, sweep: Sweep) -> str | None:
    """Why more streams are pointless, if the same point with fewer has shown that."""
    for other in sweep.runs():
        streams = int(other.params.get("streams", config.streams))
        if other.measures and streams < config.streams and other.name_without("streams") == run.name_without("streams"):
            if other.status == "FAILED":
                return f"it failed at {streams} streams"
            if float(other.summary().get("latency_p50_ms", 0)) > (config.stop_above_ms or 0):
                return f"it was overloaded at {streams} streams"
    return None


@contextmanager
def _turn(sweep: Sweep | None, alone: bool) -> Iterator[None]:
    """On one machine, a timed point waits for the sweep's others, and they for it."""
    if not sweep:
        yield
        return
    with _lock_file(sweep).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def _lock_file(sweep: Sweep) -> Path:
    return Path(tempfile.gettempdir(), f"speechsquad-{sweep.id}.lock")


def _done(step: Callable[..., object], *arguments: Any) -> bool:
    try:
        step(*arguments)
    except (Problem, OSError) as error:
        report(cause(error))
        return False
    return True
