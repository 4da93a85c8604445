"""The command line, its config, and the runner's care for each point."""

import json
import subprocess
import sys

import pytest

from speechsquad.config import STAGES, bound
from speechsquad.service.engines import engine_loader
from tests import support
from tests.command import run, start, summary
from tests.support import ROOT, mlflow_runs, squad_file

CHOICES = [f"{path.parent.name}={path.stem}" for path in sorted((ROOT / "conf").glob("*/*.yaml"))]


@pytest.mark.parametrize("choice", CHOICES)
def test_every_shipped_config_composes_and_passes_its_checks(choice):
    needs = {
        "task=score": "task.predictions=p",
        "load=poisson": "load.rate=1",
        "tts=openai": "tts.url=http://a tts.model=m tts.voice=v",
    }
    group, _, name = choice.partition("=")
    by_name = {"riva": f"{group}.uri=a:1", "openai": f"{group}.url=http://a {group}.model=m"}
    config = support.composed(choice, *needs.get(choice, by_name.get(name, "")).split())
    loaders = [engine_loader(config, stage) for stage in STAGES]
    assert all(map(callable, [*loaders, bound("task", config.task, config=config, run=None)]))


def test_help_shows_the_choices_and_loads_no_heavy_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "run.py", "--help"], capture_output=True, text=True
    )
    assert "chunk_size" in result.stdout and "kaldi" in result.stdout
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "hydra" in imported and not imported & {"numpy", "grpc", "mlflow", "torch"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("asr=wisper", "there is no asr=wisper; the choices are"),
        ("streams=0", "streams=0: should be greater"),
        ("streams=true", "streams=True: should be a number"),
        ("chunk_size=-5", "chunk_size=-5"),
        ("stream=4", "'stream'"),
        ("streams=1,2", "-m"),
        ("placement.qa.precision=int4", "placement.qa.precision=int4"),
        ("asr=kaldi placement=cuda", "placement.asr.device=cuda: the asr engine chosen has no such choice"),
        ("placement.tts.cores=9999", "may not use core 9999"),
        ("placement.qa.python=nowhere", "there is no interpreter"),
        ("qa=openai qa.model=m", "qa.url must be set"),
        ("+asr.beam=3", "asr.beam is not a setting"),
        ("qa._target_=mine.Reader", "on PYTHONPATH"),
        ("task=score", "task.predictions must be set"),
        ("target=nowhere", "HOST:PORT"),
        ("target=[::1]:1 asr=kaldi", "asr would label this result but not change it"),
        ("data.path=~/é_(1).json", "é_(1).json: No such file"),
        ("load=poisson", "load.rate must be set"),
        ("load=poisson load.rate=2 streams=3", "streams would label"),
        ("task=accuracy target=127.0.0.1:1", "target would label"),
        ("questions=5 load.duration_s=5", "not both"),
        ("connection.tls=true", "target=HOST:PORT"),
        ("task=capacity load=poisson load.rate=2", "needs load=closed"),
        ("load.rate=2", "'load.rate' is not a setting of the choices given"),
        ("hydra.run.dir=/dev/null/run", "Not a directory"),
        ("-m sweep=a,b", "one name"),
        ("sweep=ablasion", "there is no sweep=ablasion"),
    ],
)
def test_a_mistake_gets_one_line_and_starts_nothing(tmp_path, words, message):
    (line,) = run(tmp_path, *words.split(), status=1).stderr.splitlines()
    assert message in line and not [*tmp_path.rglob("service.log"), *tmp_path.rglob("mlflow.db")]


def scoring(folder):
    (folder / "right.json").write_text(json.dumps({id: "".join(gold) for id, (_, gold) in support.QUESTIONS.items()}))
    return "task=score", f"data.path={squad_file(folder)}"


def test_broken_points_are_recorded_and_the_rest_go_on(tmp_path):
    (tmp_path / "torn.json").write_text('{"who": ')
    result = run(tmp_path, "-m", *scoring(tmp_path), "task.predictions=gone.json,torn.json,right.json", status=1)
    assert result.stdout.count("FAILED") == 2
    _, runs = mlflow_runs(tmp_path)
    gone, torn, right = (runs.pop(f"task.predictions={name}.json") for name in ("gone", "torn", "right"))
    assert "No such file" in gone.data.tags["error"] and "not JSON" in torn.data.tags["error"]
    assert [r.info.status for r in (gone, torn, right)] == ["FAILED", "FAILED", "FINISHED"]
    (parent,) = runs.values()
    assert right.data.metrics["f1"] == 100 and right.data.tags["mlflow.parentRunId"] == parent.info.run_id


def test_four_jobs_start_together_on_a_new_database(tmp_path):
    words = (*scoring(tmp_path), "task.predictions=right.json")
    jobs = [start(tmp_path, *words, f"seed={seed}") for seed in range(4)]
    assert [(job.communicate()[1], job.returncode) for job in jobs] == [("", 0)] * 4
    assert len(mlflow_runs(tmp_path)[1]) == 4


def test_a_failed_run_in_a_used_folder_neither_shows_nor_loses_the_old_figures(tmp_path):
    assert summary(tmp_path, *scoring(tmp_path), "task.predictions=right.json")["f1"] == 100
    run(tmp_path, "hydra.run.dir=run", "streams=0", status=1)
    (kept,) = (tmp_path / "run").rglob("summary.json")
    assert kept.parent.name.startswith("earlier-")


def test_a_shorter_sweep_in_a_used_folder_leaves_no_old_point_in_view(tmp_path):
    words = "-m", *scoring(tmp_path), "task.predictions=right.json", "hydra.sweep.dir=sweep"
    run(tmp_path, *words, "seed=1,2")
    run(tmp_path, *words, "seed=3")
    assert [path.parent.name for path in tmp_path.glob("sweep/*/summary.json")] == ["0"]
    assert len([*tmp_path.glob("sweep/earlier-*/*/summary.json")]) == 2
