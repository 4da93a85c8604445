"""The manual's commands and examples, run as they stand but for their size and their stand-in names."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from speechsquad.data.corpus import SAMPLE
from speechsquad.results.finding import runs_in
from tests import support
from tests.command import THRIFTY, run, summary
from tests.support import ROOT, scripted, sound, spoken, squad_file, text

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
QUESTIONS = {id: support.QUESTIONS[id] for id in ("who", "when")}
NEEDS_MORE = "placement=cuda|qa=openai|task.host=|asr=riva"  # than this machine, or than loopback
QUICKER = {  # a pattern in a command, and the settings that then replace its own
    r"^(?!.*(task=|sweep=))|task=(capacity|accuracy|voice)|sweep=": "questions=2",
    r"streams=\d+(,\d+)*|sweep=scaling": "streams=2",
    r"^(?!.*(task=|target=))|task=capacity": " ".join(THRIFTY),
    r"task=capacity": "task.up_to=2 task.p95_ms=60000",
    r"data=squad|sweep=|^(?!.*(task=|data\.path))|task=capacity": "data.path=dev-v2.0.json",
    r"task=reconstruct": "corpus.clips=1 task.metrics=[si_sdr]",
    r"task=classify": "task.recipe.epochs=1 task.folds=2",
    r"chunk_size=100,400": "chunk_size=400",
}


def commands(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)).replace("\\\n", "")
    found = re.findall(r"(?m)^(.*?)(python run\.py|speechsquad|squad_perf_client) (.*)", blocks)
    return [(before, program, shlex.split(words, comments=True)) for before, program, words in found]


def follow(page, folder, stand_ins):
    """Gives the figures of each command that measured, by point."""
    write_examples(page, folder)
    measured = []
    for before, program, words in commands(page):
        typed = " ".join(words)
        for name, real in stand_ins.items():
            words = [word.replace(name, str(real)) for word in words]
        earlier = {*folder.glob("outputs/2*")}
        if program == "squad_perf_client":
            assert "Final Report" in run(folder, *words, command=[Path(sys.executable).with_name(program)]).stdout
        elif "--help" in words:
            assert "chunk_size" in run(folder, *words).stdout
        elif re.search(NEEDS_MORE, typed) or before.startswith(("mpirun", "srun")):
            assert support.composed(*words).task
        elif "task.ratings" not in typed:  # people give those, or the browser in test_studies.py
            run(folder, *quicker(words, typed), env={"PYTHONPATH": "."} if "PYTHONPATH=." in before else {})
            runs = [found for new in {*folder.glob("outputs/2*")} - earlier for found in runs_in(new)]
            measured += filter(None, [[found.summary() for found in runs if found.summary()]])
    assert not any(figures["failed"] for points in measured for figures in points)
    return measured


def quicker(words, typed):
    more = [word for pattern, settings in QUICKER.items() if re.search(pattern, typed) for word in settings.split()]
    return {word.partition("=")[0]: word for word in (*words, *more)}.values()


def write_examples(page, folder):
    for name, code in re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(code)


@pytest.fixture
def desk(tmp_path, own_cache):
    """A user's folder, and what the manual's names stand for in it."""
    squad_file(tmp_path, QUESTIONS).rename(tmp_path / "dev-v2.0.json")
    shutil.copytree(ROOT / "tests/kaldi/model", own_cache / "models/vosk-model-small-en-us-0.15")
    rows = [f"{path},{n % 2},{n // 2}" for n, path in enumerate(sorted(SAMPLE.glob("*.flac"))[:8])]
    (tmp_path / "labels.csv").write_text("\n".join(["path,label,speaker", *rows]))
    with scripted(support.answering(text("Ada Whitlock"), sound(100))) as address:
        yield tmp_path, {"HOST:PORT": address, "localhost:1337": address, "DIR": SAMPLE}


def test_the_readme_and_then_its_reports(desk):
    folder, stand_ins = desk
    sweep, *others = follow("README.md", folder, stand_ins)
    assert [figures["f1"] for figures in sweep] == [100, 100] and len(others) == 6
    first, second = sorted(folder.glob("outputs/2*"))[:2]
    follow("docs/reports.md", folder, {"outputs/A": first / "1", "outputs/B": second})
    assert len(json.loads((folder / "my_test/key.json").read_text())["clips"]) == 4


def test_the_three_jobs(desk):
    folder, stand_ins = desk
    (lines,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/jobs.md").read_text(), re.DOTALL)
    (folder / "mine.jsonl").write_text(lines)
    (folder / "clips").mkdir()
    for line in map(json.loads, lines.splitlines()):
        (folder / line["audio_filepath"]).write_bytes(spoken(line["question"], 44100).wav())
    choices, (capacity,), (server,), codecs, answers = follow("docs/jobs.md", folder, stand_ins)
    assert [figures["passage_help"] for figures in choices] == ["yes", "no", "no"] and "max_streams" in capacity
    assert (server["audio"], server["has_answer_f1"], server["no_answer_f1"]) == ("recorded", 100, 0)
    assert [figures["bitrate_bps"] for figures in codecs] == pytest.approx([64000, 1100], rel=0.06)
    assert "forward_rtfx" in codecs[0] and "decode_rtfx" in codecs[1].keys() - codecs[0].keys()
    assert 10 < codecs[0]["si_sdr"] < 22 and [figures["typed_f1"] for figures in answers] == [100, 100]


def test_an_edit_to_the_example_codec_is_not_answered_from_the_cache(tmp_path, own_cache):
    write_examples("docs/jobs.md", tmp_path)
    words = "--config-dir=mine", "task=reconstruct", "codec=mu_law", "task.metrics=si_sdr", "corpus.clips=4"
    before, code = summary(tmp_path, *words, env={"PYTHONPATH": "."}), tmp_path / "mu_law.py"
    code.write_text(code.read_text().replace("        return {", "        z[..., 20000:] = 0\n        return {"))
    assert summary(tmp_path, *words, env={"PYTHONPATH": "."})["si_sdr"] < before["si_sdr"] - 2


def test_the_example_engine_runs_from_outside_the_package(desk):
    ((figures,),) = follow("docs/engines.md", *desk)
    assert figures["f1"] == 100


@pytest.mark.parametrize(("page", "points"), [("codecs", [3, 1, 4]), ("load-generator", []), ("placement", [])])
def test_the_commands_of_another_page(desk, page, points):
    assert commands(f"docs/{page}.md") and [*map(len, follow(f"docs/{page}.md", *desk))] == points


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        content = (page.parent / file if file else page).read_text(errors="replace")
        headings = re.findall(r"^#+ (.*)", content, re.MULTILINE)
        assert not anchor or anchor in [re.sub("[`'=]", "", heading.lower().replace(" ", "-")) for heading in headings]
