"""Processes that are killed, and a disk that fills. `benchmarks/faults.py` does the same at random moments."""

import json
import os
import signal
import subprocess
import sys
import threading
from unittest.mock import Mock

import psutil
import pytest

from speechsquad.components import models
from speechsquad.results import tracking
from speechsquad.results.folders import Run
from tests.command import RUN_PY, THRIFTY, run, start
from tests.support import held_after_one_answer, mlflow_runs, performed, scripted, short_recordings, wait_until

CONVERTER = """
import os, pathlib, sys, time
pathlib.Path(sys.argv[2], "weights").write_text(os.environ.get("WAITS", "whole"))
time.sleep(600 * ("WAITS" in os.environ))
"""
CONVERT = "from speechsquad.components import models; models.converted('.', 'slow_converter', files=('*.py',))"
MOUNTED = ["unshare", "--map-root-user", "--mount"]


def in_mid_run(folder, *words, point="run"):
    process = start(folder, *short_recordings(folder), *words)
    records = folder / point / "requests.jsonl"
    wait_until(lambda: records.exists() and records.stat().st_size)
    return process, psutil.Process(process.pid).children(recursive=True)


def all_end(processes):
    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_until(lambda: all(map(gone, processes)), 20)


@pytest.mark.parametrize(
    ("number", "status", "runner"),
    [
        (signal.SIGTERM, "KILLED", "runner=local"),
        (signal.SIGKILL, "RUNNING", "runner=local"),
        (signal.SIGKILL, "RUNNING", "runner=parallel"),
    ],
)
def test_no_process_survives_the_runner(tmp_path, number, status, runner):
    words = "questions=1,500", runner, "hydra.sweep.dir=sweep", *THRIFTY
    process, children = in_mid_run(tmp_path, *words, point="sweep/1")
    process.send_signal(number)
    assert all_end(children) and len(children) >= 2
    process.communicate(timeout=60)
    assert process.returncode != 0
    assert all(json.loads(line)["id"] for line in (tmp_path / "sweep/1/requests.jsonl").read_text().splitlines())
    assert Run.open(tmp_path / "sweep/1").status == status
    assert "parallel" in runner or Run.open(tmp_path / "sweep/0").summary()["answered"] == 1


def test_a_service_that_dies_fails_its_point_with_the_end_of_its_log(tmp_path):
    process, children = in_mid_run(tmp_path, "questions=500", "hydra.run.dir=run", *THRIFTY)
    (service,) = (child for child in children if "speechsquad.service" in child.cmdline())
    service.send_signal(signal.SIGSEGV)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 1 and "The service died with status -11" in errors and "service.log" in errors
    assert not (tmp_path / "run/summary.json").exists()


def test_a_point_that_lost_a_worker_is_not_taken_over(tmp_path):
    with scripted(held_after_one_answer(until=(struck := threading.Event()))) as address:
        words = f"target={address}", "questions=8", "generator.workers=2", "resume=true"
        process, children = in_mid_run(tmp_path, *words, "hydra.run.dir=run")
        children[-1].kill()
        struck.set()
        process.communicate(timeout=60)
        recordings = process.args[2:4]
        run(tmp_path, *recordings, *words, "hydra.run.dir=again")
    first, again = Run.open(tmp_path / "run"), Run.open(tmp_path / "again")
    assert first.fingerprint == again.fingerprint and first.summary()["lost_workers"] == 1
    assert again.summary()["answered"] == 8


def test_a_converter_ends_with_its_parent_and_its_half_is_never_used(tmp_path, monkeypatch):
    (tmp_path / "slow_converter.py").write_text(CONVERTER)
    monkeypatch.setenv("SPEECHSQUAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    with subprocess.Popen([sys.executable, "-c", CONVERT], env=os.environ | {"WAITS": "half"}) as parent:
        wait_until(lambda: [*tmp_path.glob("cache/converted/*/weights")])
        (converter,) = psutil.Process(parent.pid).children()
        parent.kill()
    assert all_end([converter])
    models.converted(".", "slow_converter", files=("*.py",))
    assert [path.read_text() for path in tmp_path.glob("cache/converted/*/weights")] == ["whole"]


def test_logging_that_was_cut_off_is_completed_and_not_doubled(tmp_path, monkeypatch):
    (tmp_path / "p.json").write_text('{"q0": ""}')
    done = performed(
        tmp_path / "run", "task=score", short_recordings(tmp_path, 1)[0], f"task.predictions={tmp_path}/p.json"
    )
    (done.folder / "usage.jsonl").write_text('{"time_s": 1, "unix_time": 1, "service_cpu_cores": 2}\n{"time_s": 2, "un')
    done.experiment = "speechsquad"
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "files", Mock(side_effect=KeyboardInterrupt))
        tracking.log_run(done, None)
    run(tmp_path, "task=log", "task.sweep=run")
    (logged,) = (client := mlflow_runs(tmp_path)[0]).search_runs(["1"])
    assert logged.info.status == "FINISHED" and len(client.get_metric_history(logged.info.run_id, "f1")) == 1
    assert logged.data.metrics["service_cpu_cores"] == 2 and client.list_artifacts(logged.info.run_id)


def test_a_full_disk_is_named_and_loses_no_finished_point(tmp_path):
    if subprocess.run([*MOUNTED, "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("needs a mount namespace of its own")
    (tmp_path / "small").mkdir()
    (tmp_path / "p.json").write_text('{"q0": ""}')
    words = "-m", "task=score", short_recordings(tmp_path, 1)[0], "task.predictions=p.json", "seed=1,2,3,4,5,6"
    script = 'mount -t tmpfs -o size=48k none small && "$@"; ended=$?; cp -r small saved; exit $ended'
    command = [*MOUNTED, "sh", "-c", script, "sh", *RUN_PY]
    errors = run(tmp_path, *words, "hydra.sweep.dir=small", command=command, status=1).stderr
    assert "No space left on device" in errors and "Traceback" not in errors
    finished = sum(bool(Run.open(path.parent).summary()) for path in tmp_path.glob("saved/*/run.json"))
    assert (
        0 < finished < 6
        and f"{finished} point(s) were taken over"
        in run(tmp_path, *words, "resume=true", "hydra.sweep.dir=again").stdout
    )
