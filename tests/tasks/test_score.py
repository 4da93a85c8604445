import functools
import hashlib
import http.server
import json
import threading

import pytest

from speechsquad.config import Data
from speechsquad.errors import Problem
from speechsquad.tasks.parts import questions
from tests.command import run, summary
from tests.support import shared, squad_file


@pytest.mark.parametrize("model", ["bert_single", "nlnet_single", "bidaf_selfattn_elmo"])
def test_scores_equal_the_official_scripts(tmp_path, model):
    folder = shared("data/squad")
    known = json.loads((folder / "expected_scores.json").read_text())["models"][model]
    words = f"data.path={folder / 'dev-v2.0.json'}", f"task.predictions={folder / known['predictions']}"
    ours = summary(tmp_path, "task=score", "data=squad", *words)
    assert ours["data"] == "SQuAD 2.0 dev"
    for key, value in known["dev"].items():
        name = key.replace("HasAns", "has_answer").replace("NoAns", "no_answer").replace("total", "questions")
        assert ours[name] == pytest.approx(value, abs=1e-9)


def test_missing_predictions_are_never_passed_over_unasked(tmp_path):
    (tmp_path / "some.json").write_text('{"who": "Ada Whitlock"}')
    words = "task=score", f"data.path={squad_file(tmp_path)}", "task.predictions=some.json"
    assert "no answer for 4 of 5" in run(tmp_path, *words, status=1).stderr
    assert summary(tmp_path, *words, "task.missing=skip")["f1"] == 100
    assert summary(tmp_path, *words, "task.missing=zero")["f1"] == 20


def test_the_dev_set_is_downloaded_verified_and_kept(tmp_path, monkeypatch):
    content = squad_file(tmp_path).read_bytes()
    data = Data(name="squad", path=None, manifest=None, voices=["unused"])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("SPEECHSQUAD_CACHE", str(tmp_path / "cache"))
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(questions, "SQUAD_URL", f"http://127.0.0.1:{server.server_port}/squad.json")
        with pytest.raises(Problem, match=r"SHA-256.*data\.path=FILE"):
            questions.read_data(data)
        monkeypatch.setattr(questions, "SQUAD_SHA256", hashlib.sha256(content).hexdigest())
        downloaded = questions.read_data(data)
        server.shutdown()
    assert len(downloaded[1]) == 5 and questions.read_data(data) == downloaded


def test_the_dev_set_with_a_changed_passage_is_not_called_squad(tmp_path):
    content = json.loads(shared("data/squad/dev-v2.0.json").read_text())
    content["data"][3]["paragraphs"][3]["context"] += " Bananas are yellow."
    (tmp_path / "changed.json").write_text(json.dumps(content))
    label, _ = questions.read_data(Data(name="squad", path=tmp_path / "changed.json", manifest=None, voices=["unused"]))
    assert label.startswith("changed.json (11873 questions")
