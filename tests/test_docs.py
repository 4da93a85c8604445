"""The manual's examples, run as they stand."""

import re

import pytest

from tests.support import ROOT, squad_file, summary

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_example_engine_runs_from_outside_the_package(tmp_path):
    for name, code in re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / "docs/service.md").read_text(), re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(code)
    words = "--config-dir=mine", "qa=first_year", "task=accuracy", f"data.path={squad_file(tmp_path)}"
    assert summary(tmp_path, *words, env={"PYTHONPATH": "."})["typed_has_answer_f1"] == 50


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / file if file else page).read_text(), re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-").replace("`", "") for heading in headings]
