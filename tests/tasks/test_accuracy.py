import json

from tests.command import run, summary
from tests.support import spoken, squad_file


def test_wrong_audio_costs_the_spoken_score_and_not_the_typed_one(tmp_path):
    data = f"data.path={squad_file(tmp_path)}"
    run(tmp_path, "task=voice", data, "task.output=voiced")
    words = "task=accuracy", data, "data.manifest=voiced/questions.jsonl"
    right = summary(tmp_path, *words)
    assert (right["f1"], right["typed_f1"], right["valid"]) == (100, 100, True)
    assert right["audio"].startswith("synthesized (en_US-")

    lines = map(json.loads, (tmp_path / "voiced/questions.jsonl").read_text().splitlines())
    who = next(line for line in lines if line["id"] == "who")
    (tmp_path / "voiced" / who["audio_filepath"]).write_bytes(spoken("When did a flood come?").wav())
    wrong = summary(tmp_path, *words)
    assert (wrong["f1"], wrong["has_answer_f1"], wrong["typed_has_answer_f1"]) == (80, 75, 100)
    assert wrong["wer"] > right["wer"] + 10


def test_typed_questions_alone_report_no_spoken_figure(tmp_path):
    figures = summary(tmp_path, "task=accuracy", "task.spoken=false", f"data.path={squad_file(tmp_path)}")
    assert figures["typed_f1"] == 100 and not {"f1", "wer", "audio"} & set(figures)


def test_a_librispeech_folder_gives_wer_alone(tmp_path):
    chapter = tmp_path / "corpus/7/1"
    chapter.mkdir(parents=True)
    (chapter / "7-1.trans.txt").write_text("7-1-0 WHO BUILT THE CASTLE\n")
    (chapter / "7-1-0.wav").write_bytes(spoken("Who built the bridge?").wav())
    figures = summary(tmp_path, "task=accuracy", "corpus=librispeech", "corpus.path=corpus")
    assert figures["wer"] == 25 and "f1" not in figures
