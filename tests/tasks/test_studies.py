"""One sweep against scripted servers, with repeats and a broken point: its report, and a listening test of it."""

import csv
import json
import socket
import time
from contextlib import ExitStack

import numpy as np
import pytest

from speechsquad import wire
from speechsquad.audiofiles import read_audio
from speechsquad.errors import Problem
from speechsquad.results.folders import Run
from speechsquad.results.report import write_report
from tests.browser import opened
from tests.command import run
from tests.support import mlflow_runs, performed, scripted, short_recordings, sound, squad_file

pytestmark = pytest.mark.punctual
NASTY = "<script>alert(1)</script> =1+1 $x$"


def server(delay_s, answer, level, fails=False):
    def handler(requests, context):
        list(requests)
        time.sleep(delay_s)
        yield wire.Response(metadata=wire.Meta(squad_question=f"Who {NASTY}?", squad_answer=answer))
        yield sound(300, level)
        timings = dict.fromkeys(wire.STAGE_TIMINGS.values(), 300 * delay_s)
        yield wire.Response(metadata=wire.Meta(component_timing=timings))
        if fails and time.monotonic_ns() // 1000 % 8 < 3:
            raise ValueError(NASTY)

    return scripted(handler)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    words = short_recordings(folder, seconds=0.1)
    squad_file(folder, {f"q{n}": (f"Who is number {n}?", ["Ada"]) for n in range(12)})
    with ExitStack() as stack:
        fast, slow = (stack.enter_context(server(*settings)) for settings in ((0.01, "Ada", 0.5), (0.2, NASTY, 0.05)))
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        targets = fast, slow, f"127.0.0.1:{closed.getsockname()[1]}"
        sweep = f"target={','.join(targets)}", "streams=3,6", "repeats=2", "questions=12", "timeout_s=1"
        result = run(folder, *sweep, *words, "hydra.sweep.dir=outputs/sweep", status=1)
    return folder, targets, result


def test_repeats_are_interleaved_and_the_report_is_attached(study):
    folder, _, result = study
    names = [Run.open(folder / f"outputs/sweep/{number}").name for number in range(12)]
    assert [name.split()[0] for name in names] == ["repeat=0"] * 6 + ["repeat=1"] * 6
    assert f"Report: {folder}/outputs/sweep/report.html" in result.stdout
    client, runs = mlflow_runs(folder)
    (parent,) = (found for found in runs.values() if "mlflow.parentRunId" not in found.data.tags)
    assert "report.html" in {file.path for file in client.list_artifacts(parent.info.run_id)}


def test_the_report_in_a_browser(study):
    folder, (fast, slow, gone), _ = study
    with opened(folder / "outputs/sweep/report.html") as page:
        text = page.inner_text("body")
        assert page.locator("script").count() == 0 and f"Who {NASTY}?" in text
        assert [*map(str.split, page.locator("tr.void td:first-child").all_inner_texts())] == [
            [f"target={gone}", f"streams={streams}", "FAILED"] for streams in (3, 6) * 2
        ]
        assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 3
        row = page.locator("tr", has_text=f"against target={fast} streams=6")
        assert row.inner_text().startswith(f"target={slow} streams=6") and "-100.0" in row.inner_text()
        assert float(row.locator("td").nth(1).inner_text().split()[0]) == pytest.approx(190, abs=40)
        assert "spread between repeated runs" in text and "in this run" not in text
        assert page.evaluate("document.querySelector('audio').play().then(() => true)")


def test_the_report_as_markdown_and_csv_and_from_another_baseline(study):
    folder, (fast, slow, _), _ = study
    rows = list(csv.DictReader((folder / "outputs/sweep/report.csv").open(encoding="utf-8-sig")))
    assert [(row["status"], row["runs"], row["shared_f1"]) for row in rows[::2]] == [
        ("valid", "2", "100.0"),
        ("valid", "2", "0.0"),
        ("failed", "0", ""),
    ]
    assert (folder / "outputs/sweep/report.md").read_text().count("(FAILED)") == 4
    assert f"(against target={fast} streams=3)" in (folder / "outputs/sweep/report.md").read_text()
    run(folder, "task=report", f"task.baseline=target={slow}")
    assert f"target={fast} streams=3<small>against target={slow}" in (folder / "outputs/sweep/report.html").read_text()
    with pytest.raises(Problem, match="No valid point is"):
        write_report(folder / "outputs/sweep", "streams=9")


def test_an_invalid_point_is_marked_and_neither_drawn_nor_compared(tmp_path):
    with server(0.01, "Ada", 0.5, fails=True) as address:
        performed(
            tmp_path / "run", f"target={address}", "streams=8", "questions=30", *short_recordings(tmp_path, seconds=0.1)
        )
    report = write_report(tmp_path / "run").read_text()
    assert "INVALID" in report and "<img" not in report and "<script" not in report


@pytest.fixture(scope="module")
def listening(study):
    folder = study[0]
    run(folder, "task=listen", "task.runs=[outputs/sweep/0,outputs/sweep/2]", "task.clips=3", "task.folder=test")
    key = json.loads((folder / "test/key.json").read_text())
    first = Run.open(folder / "outputs/sweep/0").id
    right = key["attention"] | {clip: scores[1] for clip, scores in key["known"].items()}
    return folder, right | {clip: 4 if run_id == first else 2 for clip, run_id in key["clips"].items()}


def mos_of(folder):
    return [Run.open(folder / f"outputs/sweep/{number}").summary() for number in (0, 2)]


def test_the_test_is_blind_and_level_matched(listening):
    folder, right = listening
    key = json.loads((folder / "test/key.json").read_text())
    levels_db = [20 * np.log10(read_audio(folder / f"test/audio/{clip}.wav").samples.std()) for clip in key["clips"]]
    assert levels_db == pytest.approx([-26] * 6, abs=0.2) and len(right) == 8
    for name in ("listen.html", "mturk.html", "mturk.csv"):
        assert not any(word in (folder / "test" / name).read_text() for word in ("target=", "sweep/", *key["runs"]))


def test_a_listener_fills_in_the_page_and_the_ratings_come_back_as_mos(listening):
    folder, right = listening
    with opened(folder / "test/listen.html") as page:
        assert page.locator("[type=radio]:enabled").count() == 0
        for clip, score in right.items():
            assert page.locator("#done").is_disabled()
            page.eval_on_selector(
                f"[data-clip={clip}] audio", "(a) => { a.defaultPlaybackRate = a.playbackRate = 16; a.play(); }"
            )
            page.check(f"[data-clip={clip}] [value='{score}'][type=radio]")
        with page.expect_download() as download:
            page.click("#done")
        download.value.save_as(folder / "ratings/mine.csv")
    run(folder, "task=listen", "task.folder=test", "task.ratings=ratings")
    assert [(figures["mos"], figures["mos_ratings"]) for figures in mos_of(folder)] == [(4, 3), (2, 3)]
    assert sorted(
        found.data.metrics["mos"] for found in mlflow_runs(folder)[1].values() if "mos" in found.data.metrics
    ) == [2, 4]


def test_mechanical_turks_results_with_a_careless_rater(listening):
    folder, right = listening
    key = json.loads((folder / "test/key.json").read_text())
    (task,) = csv.DictReader((folder / "test/mturk.csv").open())
    assert all(f"/${{{column}}}" in (folder / "test/mturk.html").read_text() for column in task)
    earlier = (folder / "test/ratings.json").exists()  # the browser's listener still counts
    raters = {"A1": 0, "A2": 1, "A3": -1, "CARELESS": None}
    with (folder / "batch.csv").open("w") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(
            ["HITId", "WorkerId", "AssignmentStatus", *(f"Input.{c}" for c in task), "Answer.taskAnswers", "Approve"]
        )
        for rater, bias in raters.items():
            clips = [name.removesuffix(".wav") for name in task.values()]
            scores = [5 if bias is None else right[clip] + bias * (clip in key["clips"]) for clip in clips]
            answers = json.dumps([{f"rating_{number}": str(score) for number, score in enumerate(scores, 1)}])
            writer.writerow(["H1", rater, "Submitted", *task.values(), answers])
    assert "Left out CARELESS" in run(folder, "task=listen", "task.folder=test", "task.ratings=batch.csv").stdout
    good, poor = mos_of(folder)
    assert (good["mos"], poor["mos"], good["mos_raters"], good["mos_raters_removed"]) == (4, 2, 3 + earlier, 1)
    assert good["mos_low"] < 3.5 and "<th>MOS</th>" in write_report(folder / "outputs/sweep").read_text()


def test_two_spellings_of_one_rater_are_not_counted_as_two_people(listening):
    folder, right = listening
    (folder / "typed.csv").write_text("rater,clip,rating\nAnn,{},4\nANN,{},4\n".format(*right))
    failed = run(folder, "task=listen", "task.folder=test", "task.ratings=typed.csv", status=1)
    assert "raters 'Ann' and 'ANN'" in failed.stderr
