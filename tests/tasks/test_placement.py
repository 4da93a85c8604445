"""Stages in processes of their own, through the command line."""

import json
import os
import site
import subprocess
import sys

import psutil

from tests.command import THRIFTY, run, start, summary
from tests.support import ROOT, squad_file, wait_until

PLUGIN = """
import os, sys
import only_there
from speechsquad.components.qa import Answer

class Where:
    def read(self, question, passage):
        return Answer(f"{os.getpid()} {sorted(os.sched_getaffinity(0))} {sys.prefix}")
"""


def test_both_placements_give_the_same_answers(tmp_path):
    words = "placement=single,microservices", "streams=2", "questions=5", f"data.path={squad_file(tmp_path)}"
    run(tmp_path, "-m", *words, "hydra.sweep.dir=sweep")
    single, apart = (json.loads((tmp_path / f"sweep/{n}/summary.json").read_text()) for n in (0, 1))
    assert single["f1"] == apart["f1"] == 100 and single["wer"] == apart["wer"]
    assert (apart["asr_device"], apart["passage_help"]) == ("cpu", "yes")
    assert apart["service_memory_mb_max"] > single["service_memory_mb_max"]
    stages = [json.loads((tmp_path / f"sweep/{n}/environment.json").read_text())["stages"] for n in (0, 1)]
    assert stages[0] == stages[1] and stages[0]["qa"]["precision"] == "int8"


def test_replicas_on_chosen_cores_in_another_environment(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "other"], check=True)
    (tmp_path / "where.py").write_text(PLUGIN)
    (tmp_path / "mine/qa").mkdir(parents=True)
    (tmp_path / "mine/qa/where.yaml").write_text("_target_: where.Where\n")
    core = max(os.sched_getaffinity(0))
    words = "task=accuracy", "task.spoken=false", f"data.path={squad_file(tmp_path)}", "--config-dir=mine", "qa=where"
    words += "placement.qa.python=other/bin/python", "placement.qa.replicas=2", f"placement.qa.cores={core}"
    assert "environments/stage.txt" in run(tmp_path, *words, status=1).stderr

    (packages,) = tmp_path.glob("other/lib/*/site-packages")
    (packages / "only_there.py").touch()
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])  # the libraries, but not the project
    summary(tmp_path, *words)
    answers = {json.loads(line)["typed_answer"] for line in (tmp_path / "run/requests.jsonl").read_text().splitlines()}
    assert len(answers) == 2 and all(answer.endswith(f"[{core}] {tmp_path / 'other'}") for answer in answers)
    assert "grpcio" in json.loads((tmp_path / "run/environment.json").read_text())["stage_libraries"]["qa"]


def test_a_microservice_that_dies_fails_the_point_with_its_log_and_none_survives(tmp_path):
    words = "placement=microservices", "questions=500", f"data.path={squad_file(tmp_path)}", "hydra.run.dir=run"
    with start(tmp_path, *words, *THRIFTY) as process:
        wait_until((tmp_path / "run/requests.jsonl").exists)
        children = psutil.Process(process.pid).children()
        (reader,) = (c for c in children if any(f.path.endswith("service-qa-0.log") for f in c.open_files()))
        reader.kill()
        error = process.communicate(timeout=120)[1]
    assert process.returncode == 1 and "died with status -9" in error and "service-qa-0.log" in error
    assert not psutil.wait_procs(children, 10)[1]


def test_cuda_with_no_gpu_is_one_line_and_loads_nothing(tmp_path):
    (line,) = run(tmp_path, "placement=cuda", env={"CUDA_VISIBLE_DEVICES": ""}, status=1).stderr.splitlines()
    assert "asks for cuda" in line and not [*tmp_path.rglob("service*.log")]


def test_the_check_task_names_what_fails(tmp_path):
    words = "task=check", "task.component=asr", "asr=kaldi", f"asr.model={ROOT}/tests/kaldi/model"
    result = run(tmp_path, *words, status=1)
    assert "takes almost no audio: ok" in result.stdout and "to its last word: FAILED: it heard" in result.stdout
