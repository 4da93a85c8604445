"""The main job through the command line, with real engines."""

import json
import shutil
import socket

import pytest

from speechsquad.metrics.benchmark import benchmark_figures
from speechsquad.metrics.tally import Tally
from speechsquad.records import Record, read_records
from tests import support
from tests.command import THRIFTY, run, summary
from tests.support import ROOT, mlflow_runs, squad_file

KALDI_WORDS = {id: support.QUESTIONS[id] for id in ("who", "when", "built", "opened")}


def test_the_headline_sweep(tmp_path, own_cache):
    shutil.copytree(ROOT / "tests/kaldi/model", tmp_path / "cache/models/vosk-model-small-en-us-0.15")
    words = "asr=kaldi,whisper", "streams=1,8", "questions=5", f"data.path={squad_file(tmp_path, KALDI_WORDS)}"
    table = run(tmp_path, "-m", *words, *THRIFTY, "hydra.sweep.dir=sweep").stdout
    client, runs = mlflow_runs(tmp_path)
    points = [(asr, streams) for asr in ("kaldi", "whisper") for streams in (1, 8)]
    assert len(runs) == 5
    for number, (asr, streams) in enumerate(points):
        folder, name = tmp_path / "sweep" / str(number), f"asr={asr} streams={streams}"
        figures = json.loads((folder / "summary.json").read_text())
        assert (figures["answered"], figures["distinct_questions"], figures["wer"], figures["f1"]) == (5, 4, 0, 100)
        assert (
            benchmark_figures(Tally(read_records(folder / "requests.jsonl", Record)), streams).items()
            <= figures.items()
        )

        logged = runs[name if figures["valid"] else f"{name} (invalid)"]
        assert name in table and logged.info.status == "FINISHED"
        assert {key: v for key, v in figures.items() if not isinstance(v, str)}.items() <= logged.data.metrics.items()
        assert {"asr": asr, "streams": str(streams), "chunk_size": "200"}.items() <= logged.data.params.items()
        assert logged.data.metrics["shared_f1"] == 100
        assert {file.path for file in client.list_artifacts(logged.info.run_id)} == {
            p.name for p in folder.iterdir()
        } - {"answers"}
    assert "openai/whisper-base@" in json.loads((folder / "environment.json").read_text())["models"]["asr"]


def test_with_no_network_kaldi_says_what_to_do_and_whisper_runs(tmp_path, own_cache):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/model.zip"
        (tmp_path / "mine/asr").mkdir(parents=True)
        (tmp_path / "mine/asr/offline.yaml").write_text(f"defaults: [kaldi, _self_]\nurl: {url}\n")
        words = "--config-dir=mine", "asr=offline,whisper", "questions=1", "streams=1", *THRIFTY
        result = run(tmp_path, "-m", *words, status=1)
    _, runs = mlflow_runs(tmp_path)
    error = runs["asr=offline"].data.tags["error"]
    assert url in error and str(tmp_path / "cache/models") in error
    whisper = runs.get("asr=whisper") or runs["asr=whisper (invalid)"]  # on busy cores, the generator may be late
    assert "NOT SQuAD" in result.stdout and "NOT SQuAD" in whisper.data.params["input.data"]


def test_a_recording_that_is_no_audio_is_named_before_the_service_starts(tmp_path):
    words = support.short_recordings(tmp_path)
    (tmp_path / "clip.wav").write_text("not audio")
    assert "clip.wav cannot be read as audio" in run(tmp_path, *words, status=1).stderr
    assert not [*tmp_path.rglob("service.log")]


def test_another_server_with_recordings_and_predictions_that_score_alike(tmp_path):
    def fails_on_long_audio(requests, context):
        if sum(len(request.audio_content) for request in requests) > 12000:
            raise ValueError
        yield support.text("Ada")
        yield support.sound(100)

    for id in support.QUESTIONS:
        length = 24000 if id == "none" else 12000
        clip = support.spoken("Who built the bridge?", 48000)
        (tmp_path / f"{id}.wav").write_bytes(type(clip)(clip.samples[:length], 48000).wav())
    (tmp_path / "m.jsonl").write_text(
        "".join(f'{{"id":"{id}","audio_filepath":"{id}.wav"}}\n' for id in support.QUESTIONS)
    )
    with support.scripted(fails_on_long_audio) as address:
        words = f"target={address}", f"data.path={squad_file(tmp_path)}", "data.manifest=m.jsonl", "questions=5"
        figures = summary(tmp_path, *words)
    assert (figures["audio"], figures["failed"], figures["valid"], figures["no_answer_f1"]) == ("recorded", 1, False, 0)
    assert figures["f1"] == pytest.approx(100 * (2 / 3 + 2 / 3) / 5)
    assert not (tmp_path / "run/service.log").exists()
    (logged,) = mlflow_runs(tmp_path)[1].values()
    assert "asr" not in logged.data.params and logged.info.run_name.endswith("(invalid)")

    (tmp_path / "run").rename(tmp_path / "first")
    again = summary(
        tmp_path, "task=score", "data.path=first/squad_subset.json", "task.predictions=first/predictions.json"
    )
    assert (again["f1"], again["exact"]) == pytest.approx((figures["f1"], figures["exact"]))
