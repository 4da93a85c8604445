"""Two real ranks."""

import json
import sys
import threading

import psutil
import pytest

from tests import support
from tests.command import run, start, summary
from tests.support import ROOT, Counting, mlflow_runs, mpirun, scripted, short_recordings, sound, text


def two_ranks():
    return [*mpirun(2), sys.executable, ROOT / "run.py"]


@pytest.mark.punctual
def test_a_sweep_on_two_ranks_agrees_with_one_process(tmp_path):
    server = Counting(lambda _: (text(), 0.2, sound(100)))
    with scripted(server) as address:
        words = f"target={address}", "questions=40", *short_recordings(tmp_path, 50)
        run(tmp_path, "-m", "streams=5,10", "hydra.sweep.dir=mpi", *words, command=two_ranks())
        assert server.most == 10 and len(mlflow_runs(tmp_path)[1]) == 3
        alone = summary(tmp_path, "streams=10", *words)
    pooled = json.loads((tmp_path / "mpi/1/summary.json").read_text())
    assert (pooled["answered"], pooled["f1"], pooled["lost_workers"]) == (40, 100, 0)
    for key in ("latency_p50_ms", "questions_per_s", "streams_in_flight"):
        assert pooled[key] == pytest.approx(alone[key], rel=0.1)
    assert (tmp_path / "mpi/1/predictions.json").read_text() == (tmp_path / "run/predictions.json").read_text()
    assert {json.loads(line)["worker"] for line in (tmp_path / "mpi/1/requests.jsonl").read_text().splitlines()} == {
        0,
        1,
    }


def test_a_rank_that_hangs_makes_the_run_invalid_and_the_job_ends(tmp_path):
    with scripted(support.held_after_one_answer(until=(struck := threading.Event()))) as address:
        words = f"target={address}", "questions=8", "generator.lost_after_s=4", "hydra.run.dir=run"
        job = start(tmp_path, *words, *short_recordings(tmp_path), command=two_ranks())
        records = tmp_path / "run/requests.jsonl"
        support.wait_until(lambda: records.exists() and records.stat().st_size)
        ranks = [p for p in psutil.Process(job.pid).children(recursive=True) if str(ROOT / "run.py") in p.cmdline()]
        (second,) = (p for p in ranks if p.environ().get("OMPI_COMM_WORLD_RANK") == "1")
        second.suspend()
        struck.set()
        job.communicate(timeout=90)
    figures = json.loads((tmp_path / "run/summary.json").read_text())
    assert (
        job.returncode
        and not figures["valid"]
        and "worker 1 of the load generator was lost" in figures["invalid_reasons"]
    )


def test_a_mistake_is_reported_once_and_ends_every_rank(tmp_path):
    assert run(tmp_path, command=two_ranks(), status=1).stderr.count("Under MPI, give target") == 1
