import csv
import json

import numpy as np
import pytest

from speechsquad.audio import Audio, trailing_silence_s
from speechsquad.audiofiles import read_audio
from speechsquad.data.manifest import read_manifest
from speechsquad.data.squad import SAMPLE, in_seeded_order, read_predictions, read_squad, squad_json
from speechsquad.errors import Problem
from tests.support import shared, spoken, squad_file


def test_the_sample_is_half_answerable_with_spans_from_its_passages():
    questions = read_squad(SAMPLE)
    assert len(questions) >= 200 and 2 * sum(bool(q.answers) for q in questions) == len(questions)
    assert all(answer in q.passage for q in questions for answer in q.answers)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", ["pretty", "flat lines", "flat array"])
def test_squad_is_read_alike_in_every_form(tmp_path, form, encoding):
    questions = read_squad(squad_file(tmp_path, passage="Zoë built it in Łódź."))
    flat = [
        {"id": q.id, "title": q.title, "context": q.passage, "question": q.text, "answers": {"text": q.answers}}
        for q in questions
    ]
    forms = {
        "pretty": json.dumps(squad_json(questions), indent=4, ensure_ascii=False),
        "flat lines": "\n\n".join(map(json.dumps, flat)),
        "flat array": json.dumps(flat),
    }
    (tmp_path / "other").write_text(forms[form], encoding, newline="\r\n")
    assert read_squad(tmp_path / "other") == questions


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b'{"data": [\n{"title": }', "line 2: not JSON"),
        (b'{"data": []}', "no questions"),
        (b'{"data": [{"paragraphs": [{"qas": []}]}]}', "paragraphs.0.context"),
        (b'\n{"id": "caf\xe9"}', "line 2: the text is not UTF-8"),
        (b"[" * 100_000, "line 1"),
        (
            b'{"id": 1, "context": "c", "question": "q", "answers": {"text": []}}\n' * 2,
            "line 2: the id '1' is repeated",
        ),
    ],
    ids=range(7),
)
def test_a_bad_squad_file_is_refused_by_its_cause(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(Problem, match=message):
        read_squad(tmp_path / "bad")


def test_the_order_depends_on_the_seed_alone():
    questions = read_squad(SAMPLE)
    order = in_seeded_order(questions, 1)
    assert order == in_seeded_order(reversed(questions), 1) != in_seeded_order(questions, 2)


def test_predictions_in_both_forms_and_a_repeated_id(tmp_path):
    path = tmp_path / "answers"
    for content in ('{"a": "x", "b": 1932}', '[{"id":"a","prediction_text":"x"}, {"id":"b","prediction_text":"1932"}]'):
        path.write_text(content)
        assert read_predictions(path) == {"a": "x", "b": "1932"}
    path.write_text('{"a": "x", "a": "y"}')
    with pytest.raises(Problem, match="'a' stands twice"):
        read_predictions(path)


def test_a_manifest_as_windows_or_macos_saves_it(tmp_path):
    audio = tmp_path / "my clips" / "é (1).wav"
    audio.parent.mkdir()
    audio.touch()
    lines = ["", json.dumps({"id": "a", "audio_filepath": "my clips\\e\u0301 (1).wav"}, ensure_ascii=False), " ", ""]
    (tmp_path / "m").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    assert read_manifest(tmp_path / "m", {"a"})["a"].path == audio


@pytest.mark.parametrize(
    ("id", "file", "message"), [("z", "m", "not among"), ("a", "m", "repeated"), ("b", "gone.wav", "no file")]
)
def test_a_manifest_fault_names_its_line(tmp_path, id, file, message):
    (tmp_path / "m").write_text(f'{{"id": "a", "audio_filepath": "m"}}\n\n{{"id": "{id}", "audio_filepath": "{file}"}}')
    with pytest.raises(Problem, match=f"m, line 3: .*{message}"):
        read_manifest(tmp_path / "m", {"a", "b"})


def test_audio_formats_are_read_or_refused_by_name():
    folder = shared("data/audio_formats")
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        try:
            audio = read_audio(folder / row["path"])
        except Problem as error:
            assert row["path"] in str(error)
            # Empty, a few samples of an odd depth, or big-endian: nobody records that way.
            assert row["path"] != "pydub/bach.ogg" and (int(row["frames"] or 0) <= 10 or "-be" in row["path"]), error
        else:
            if row["frames"]:
                assert audio.seconds == pytest.approx(int(row["frames"]) / int(row["sample_rate"]), abs=0.08), row


def test_wav_round_trip_and_the_limit_on_length(tmp_path):
    audio = Audio(np.random.default_rng(0).uniform(-1, 1, 48000).astype("f4"), 24000)
    (tmp_path / "a.wav").write_bytes(audio.wav())
    assert np.abs(read_audio(tmp_path / "a.wav").samples - audio.samples).max() < 1e-4
    with pytest.raises(Problem, match="longer than the limit"):
        read_audio(tmp_path / "a.wav", max_s=1)


def test_added_silence_is_found_under_a_noise_floor():
    speech = spoken("Who built the bridge?")
    longer = np.pad(speech.samples, (0, 16000))
    noisy = Audio(longer + np.random.default_rng(0).normal(0, 0.001, len(longer)).astype("f4"), 16000)
    assert trailing_silence_s(noisy) - trailing_silence_s(speech) == pytest.approx(1, abs=0.08)
    assert trailing_silence_s(Audio(np.zeros(16000, "f4"), 16000)) is None
