"""Copies run folders into MLflow. It happens after the measuring, so MLflow can neither slow nor lose a run."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from speechsquad.errors import Problem, cause
from speechsquad.files import built_once, cache_folder, write_whole
from speechsquad.metrics import Figures
from speechsquad.records import CURVES, USAGE
from speechsquad.results.folders import SWEEP, Run, Sweep

STORE = Path("outputs/mlflow.db")
# Logged first, since the Compare view opens on the first metric.
HEADLINES = ("max_streams", "latency_p50_ms", "f1", "pesq_wb", "accuracy", "cer")


def log_run(run: Run, sweep: Sweep | None) -> None:
    with _client(run) as (client, experiment):
        _log_folder(client, experiment, run, _parent(client, experiment, sweep) if sweep else None)


def log_sweep(sweep: Sweep, status: str) -> None:
    """With every run that is not there yet."""
    with _client(sweep) as (client, experiment):
        parent = _parent(client, experiment, sweep)
        for run in sweep.runs():
            _log_folder(client, experiment, run, parent)
            if run.id in sweep.shared:
                _log(client, run, sweep.shared[run.id], {}, [])
        _attach(client, parent, sweep)
        client.set_terminated(parent, status)


def attach_report(sweep: Sweep) -> None:
    if sweep.mlflow_run_id:
        with _client(sweep) as (client, _):
            if _status(client, sweep):
                _attach(client, sweep.mlflow_run_id, sweep)


def add_figures(run: Run, figures: Figures) -> None:
    """To a run that was logged before it had them."""
    if run.mlflow_run_id:
        with _client(run) as (client, _):
            if not _status(client, run):
                raise Problem("this is not the store that has the run")
            _log(client, run.model_copy(update={"ended": time.time()}), figures, {}, [])
            for file in run.files():
                client.log_artifact(run.mlflow_run_id, str(file))


def _attach(client: Any, parent: str, sweep: Sweep) -> None:
    for path in (sweep.folder / SWEEP, *sweep.folder.glob("report.*")):
        client.log_artifact(parent, str(path))


def _status(client: Any, stored: Run | Sweep) -> str | None:
    """None where this store does not have it."""
    from mlflow import MlflowException

    try:
        info = client.get_run(stored.mlflow_run_id).info if stored.mlflow_run_id else None
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return info.status if info and info.lifecycle_stage == "active" else None


@contextmanager
def _client(stored: Run | Sweep) -> Iterator[tuple[Any, str]]:
    """One at a time, since parallel jobs would race to create the database, the experiment and the parent run."""
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # the default waits minutes for a dead server
    from mlflow import MlflowClient, __version__

    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # it would print the errors that it raises
    store, uri = STORE.absolute(), os.environ.get("MLFLOW_TRACKING_URI")
    artifacts = None if uri else store.with_name("mlflow_artifacts").as_uri()
    try:
        with FileLock(store.with_name(".mlflow.lock")):
            if not uri and not store.exists():  # creating its tables takes seconds
                empty = built_once(cache_folder() / "mlflow" / f"empty-{__version__}", _empty_store)
                write_whole(store, (empty / "db").read_bytes())
            client = MlflowClient(uri or f"sqlite:///{store}")
            known = client.get_experiment_by_name(stored.experiment)
            yield client, known.experiment_id if known else client.create_experiment(stored.experiment, artifacts)
    except Exception as error:
        reason = cause(error).splitlines()[0][:300]
        later = "task=log task.sweep=FOLDER tries again"
        raise Problem(
            f"The results are in {stored.folder}, but MLflow did not take them ({later}): {reason}"
        ) from error


def _empty_store(folder: Path) -> None:
    """MLflow's own experiment would keep its artifacts where this first ran, so it gives its name up."""
    from mlflow import MlflowClient

    MlflowClient(f"sqlite:///{folder}/db").rename_experiment("0", "unused")


def _parent(client: Any, experiment: str, sweep: Sweep) -> str:
    sweep.mlflow_run_id = Sweep.open(sweep.folder).mlflow_run_id
    if not _status(client, sweep):
        tags = {"run_folder": str(sweep.folder), "speechsquad_format": str(sweep.format)}
        sweep.mlflow_run_id = str(client.create_run(experiment, _ms(sweep.started), tags, sweep.name).info.run_id)
        sweep.save()
    return str(sweep.mlflow_run_id)


def _log_folder(client: Any, experiment: str, run: Run, parent: str | None) -> None:
    """A run that is there already, as a resumed one is, only moves to its parent. One that was cut off is completed."""
    if run.status == "SKIPPED":
        return
    summary, status = run.summary(), _status(client, run)
    if not status:
        tags = {key: value for key, value in summary.items() if isinstance(value, str) and value}
        tags |= {"run_folder": str(run.folder), "speechsquad_format": str(run.format)}
        tags |= {"error": run.error[:5000]} if run.error else {}
        name = run.name + (" (invalid)" if summary.get("valid") is False else "")
        run.mlflow_run_id = client.create_run(experiment, _ms(run.started), tags, name).info.run_id
        run.save()
    if parent:
        client.set_tag(run.mlflow_run_id, "mlflow.parentRunId", parent)
    if status not in (None, "RUNNING"):
        return
    # What was asked and how it sounded are params too, so that no comparison hides them.
    params = run.params | {f"input.{key}": str(summary[key]) for key in ("data", "audio", "corpus") if key in summary}
    _log(client, run, summary, params, _series(run))
    for file in run.files():
        client.log_artifact(run.mlflow_run_id, str(file))
    for probe in run.probes():
        _log_folder(client, experiment, probe, run.mlflow_run_id)
    client.set_terminated(run.mlflow_run_id, run.status.replace("RUNNING", "KILLED"), _ms(run.ended or run.started))


def _log(
    client: Any, run: Run, figures: Figures, params: dict[str, str], series: list[tuple[str, float, int, int]]
) -> None:
    from mlflow.entities import Metric, Param

    at = _ms(run.ended or run.started)
    metrics = [Metric(key, float(value), at, 0) for key, value in figures.items() if not isinstance(value, str)]
    metrics.sort(key=lambda metric: metric.key not in HEADLINES)
    metrics += (Metric(*point) for point in series)
    client.log_batch(run.mlflow_run_id, metrics, [Param(key, value) for key, value in params.items()])


def _series(run: Run) -> list[tuple[str, float, int, int]]:
    """Each point's name, value, time and step. A step is a second of the load, or an epoch."""
    points = [
        (key, row[key], _ms(row["unix_time"]), round(row["time_s"]))
        for row in run.series(USAGE)
        for key in row
        if key.startswith(("service_", "generator_"))
    ]
    at = _ms(run.ended or run.started)
    return points + [
        (key, row[key], at, int(row["epoch"])) for row in run.series(CURVES) for key in row if key != "epoch"
    ]


def _ms(seconds: float) -> int:
    return int(seconds * 1000)
