"""The manual's examples, run as they stand."""

import re

import pytest

from tests.support import ROOT, run, squad_file, summary

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def write_examples(page, folder):
    for name, code in re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(code)


def test_the_example_engine_runs_from_outside_the_package(tmp_path):
    write_examples("docs/engines.md", tmp_path)
    words, env = ("--config-dir=mine", "qa=overlap"), {"PYTHONPATH": "."}
    run(tmp_path, *words, "task=check", "task.component=qa", env=env)
    assert summary(tmp_path, *words, "task=accuracy", f"data.path={squad_file(tmp_path)}", env=env)["typed_f1"] >= 80


def test_the_example_codec_runs_from_outside_the_package(tmp_path):
    write_examples("docs/codecs.md", tmp_path)
    words = "--config-dir=mine", "task=reconstruct", "codec=mu_law", "task.metrics=si_sdr", "corpus.clips=4"
    figures = summary(tmp_path, *words, env={"PYTHONPATH": "."})
    assert 12 < figures["si_sdr"] < 20 and figures["bitrate_bps"] == pytest.approx(64000, rel=0.01)
    code = tmp_path / "mu_law.py"
    code.write_text(code.read_text().replace("        return {", "        z[..., 20000:] = 0\n        return {"))
    assert summary(tmp_path, *words, env={"PYTHONPATH": "."})["si_sdr"] < figures["si_sdr"] - 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / file if file else page).read_text(errors="replace")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert not anchor or anchor in [re.sub("[`']", "", heading.lower().replace(" ", "-")) for heading in headings]
