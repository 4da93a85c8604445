"""Named sweeps, warm services, resuming, other runners, and keys."""

import json
import socket

import numpy as np
import pytest

from speechsquad.audio import Audio
from speechsquad.records import Record, read_records
from speechsquad.results.folders import Sweep
from speechsquad.resuming import fingerprint
from tests import support
from tests.command import THRIFTY, run
from tests.support import ROOT, Counting, mlflow_runs, performed, scripted, short_recordings, sound, text

SECRET = "sk-0f-the-test"
ENGINE = """
from speechsquad.components.qa import Answer

class Leaky:
    def __init__(self, api_key: str, token: str, header: str):
        print("starting with", api_key, token, header)
        self.version, self.said = f"v1 {api_key}", f"{api_key} {token} {header}"

    def read(self, question, passage):
        if "Karsovia" in passage:
            raise ValueError(f"refused {self.said}")
        return Answer("")
"""


def points(folder):
    return Sweep.open(folder).runs()


@pytest.mark.parametrize("name", [path.stem for path in sorted((ROOT / "sweeps").glob("*.yaml"))])
def test_every_point_of_a_named_sweep_composes(name):
    from hydra import compose, initialize_config_dir

    with initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        grid = compose("config", [f"sweep={name}"], return_hydra_config=True).hydra.sweeper.params
    assert next(iter(grid)) == "repeat" and len(grid) > 1
    for key in [*grid][1:]:
        for value in str(grid[key]).removeprefix("choice(").removesuffix(")").replace(" ", "").split(",")[-9:]:
            config = support.composed(f"sweep={name}", f"{key}={value}")
            if name in ("asr", "bitrate"):
                assert not config.asr.get("use_passage")


def test_points_share_a_warm_service_until_one_needs_another_and_answers_can_be_judged(tmp_path):
    years = support.squad_file(tmp_path, {id: support.QUESTIONS[id] for id in ("when", "opened")})
    words = "tts=piper,espeak", "streams=2,1", "questions=2", f"data.path={years}", *THRIFTY
    run(tmp_path, "-m", *words, "answers.judge=true", "hydra.sweep.dir=sweep")
    figures = [point.summary() for point in points(tmp_path / "sweep")]
    assert [(row["earlier_loads"], "service_memory_mb_max" in row) for row in figures] == [(0, True), (1, False)] * 2
    assert len({(tmp_path / f"sweep/{n}/service.log").read_text().split()[-1] for n in range(4)}) == 2
    piper, espeak = figures[0], figures[2]
    assert piper["f1"] == figures[1]["f1"] and (piper["judged_answers"], piper["answer_wer"]) == (2, 0)
    assert 1 < espeak["predicted_mos"] < 5 and espeak["predicted_mos"] != piper["predicted_mos"] and "mos" not in piper


def test_resuming_runs_only_what_is_unfinished_or_changed(tmp_path):
    data = support.squad_file(tmp_path)
    for name in "ab":
        (tmp_path / name).mkdir()
    (tmp_path / "a/p.json").write_text(json.dumps(dict.fromkeys(support.QUESTIONS, "")))
    words = "-m", "task=score", f"data.path={data}", "task.predictions=a/p.json,b/p.json", "resume=true"

    def resumed(folder, *more, status=0):
        run(tmp_path, *words, f"hydra.sweep.dir=outputs/{folder}", *more, status=status)
        return [bool(point.resumed_from) for point in points(tmp_path / "outputs" / folder)]

    assert resumed("1", status=1) == [False, False]
    (tmp_path / "b/p.json").write_text(json.dumps(dict.fromkeys(support.QUESTIONS, "1932")))
    assert resumed("2") == [True, False]
    assert [point.summary()["f1"] for point in points(tmp_path / "outputs/2")] == [20, 40]
    assert len(mlflow_runs(tmp_path)[0].search_runs(["1"], "attributes.status = 'FINISHED'")) == 3  # with one parent
    (tmp_path / "a/p.json").write_text(json.dumps(dict.fromkeys(support.QUESTIONS, "Ada")))
    assert resumed("2", "task.missing=refuse,skip") == [False, False, True, False]


def test_a_changed_recording_or_engine_changes_a_points_fingerprint(tmp_path, monkeypatch):
    (tmp_path / "own_engine.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    words = *short_recordings(tmp_path), "qa._target_=own_engine.Reader"
    before = fingerprint(support.composed(*words))
    assert fingerprint(support.composed(*words, "resume=true", "repeats=3")) == before
    (tmp_path / "clip.wav").write_bytes(Audio(np.zeros(99), 16000).wav())
    assert (after := fingerprint(support.composed(*words))) != before
    (tmp_path / "own_engine.py").write_text("# edited")
    assert fingerprint(support.composed(*words)) != after


@pytest.mark.punctual
def test_scaling_stops_at_overload_and_is_logged_later(tmp_path):
    handler = Counting(lambda streams: (0.4 if streams > 2 else 0.0, text(), sound(50)))
    with scripted(handler) as address, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {
            "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
        }
        words = f"target={address}", "stop_above_ms=300", "questions=8", *short_recordings(tmp_path, seconds=0.1)
        assert "task=log" in run(tmp_path, "sweep=scaling", *words, env=env, status=1).stderr
    (folder,) = (path.parent for path in tmp_path.glob("outputs/*/sweep.json"))
    assert [point.status for point in points(folder)] == ["FINISHED"] * 3 + ["SKIPPED"] * 11
    run(tmp_path, "task=log", "task.sweep=scaling")
    assert {name.split()[0] for name in mlflow_runs(tmp_path)[1]} == {
        "sweep=scaling",
        "streams=1",
        "streams=2",
        "streams=4",
    }


def test_timed_points_take_turns_under_the_parallel_runner(tmp_path):
    with scripted(handler := Counting(lambda _: (text(), sound(50)), together=2)) as address:
        words = f"target={address}", "streams=2", "questions=8", "seed=1,2", *short_recordings(tmp_path)
        run(tmp_path, "runner=parallel", *words, "hydra.sweep.dir=sweep")
    assert handler.most == 2 and len(mlflow_runs(tmp_path)[1]) == 3


@pytest.mark.punctual
def test_optuna_is_given_latency_and_f1(tmp_path):
    (tmp_path / "mine/sweep").mkdir(parents=True)
    tune = (ROOT / "sweeps/tune.yaml").read_text().partition("      asr.model")[0]
    (tmp_path / "mine/sweep/mine.yaml").write_text(tune + "      chunk_size: choice(50, 100)\n")
    with scripted(Counting(lambda _: (0.05, text(), sound(50)))) as address:
        words = f"target={address}", "questions=4", "hydra.sweeper.n_trials=3", *short_recordings(tmp_path, seconds=0.1)
        run(tmp_path, "--config-dir=mine", "sweep=mine", *words, "hydra.sweep.dir=sweep")
    best = min(point.summary()["latency_p50_ms"] for point in points(tmp_path / "sweep"))
    assert str(best) in (tmp_path / "sweep/optimization_results.yaml").read_text()


def test_a_key_in_the_config_or_the_environment_is_saved_nowhere(tmp_path):
    (tmp_path / "mine/qa").mkdir(parents=True)
    (tmp_path / "leaky.py").write_text(ENGINE)
    yaml = f"_target_: leaky.Leaky\napi_key: {SECRET}-1\ntoken: null\nheader: Bearer ${{oc.env:MY_TOKEN}}\n"
    (tmp_path / "mine/qa/leaky.yaml").write_text(yaml)
    words = (
        "-m",
        "--config-dir=mine",
        "qa=leaky",
        f"qa.token={SECRET}-2",
        "streams=1",
        f"data.path={support.squad_file(tmp_path)}",
    )
    result = run(tmp_path, *words, *THRIFTY, env={"PYTHONPATH": ".", "MY_TOKEN": f"{SECRET}-3"}, status=1)
    assert "refused *** *** Bearer ***" in result.stderr and SECRET not in result.stderr + result.stdout
    files = [path for path in (tmp_path / "outputs").rglob("*") if path.is_file()]
    assert len(files) > 10 and [path for path in files if SECRET.encode() in path.read_bytes()] == []


def test_noise_and_silence_are_seeded_and_do_not_hide_the_end_of_the_speech(tmp_path, own_cache):
    heard = []

    def handler(requests, context):
        heard.append(np.frombuffer(b"".join(request.audio_content for request in requests), "<i2") / 32768)
        yield from (text(), sound(50))

    words = short_recordings(tmp_path, 1)
    clean = np.pad(0.1 * np.sin(np.arange(3200)), (0, 800))
    (tmp_path / "clip.wav").write_bytes(Audio(clean, 16000).wav())
    rough, sent = ("rough.snr_db=10", "rough.lead_ms=100", "rough.tail_ms=200", "streams=1", "questions=1"), []
    with scripted(handler) as address:
        for number, seed in enumerate((0, 0, 1)):
            heard.clear()
            done = performed(tmp_path / str(number), f"target={address}", *words, *rough, f"seed={seed}")
            sent.append(max(heard, key=len))
            for path in own_cache.glob("channel/*/*"):
                path.unlink()
    noise = sent[0] - np.pad(clean, (1600, 3200))
    assert 20 * np.log10(clean.std() / noise.std()) == pytest.approx(10, abs=0.3)
    assert (sent[0] == sent[1]).all() and (sent[0] != sent[2]).any() and "10.0 dB SNR" in done.summary()["audio"]
    record = next(read_records(done.folder / "requests.jsonl", Record))
    assert record.trailing_silence_s == pytest.approx(0.25, abs=0.011)
