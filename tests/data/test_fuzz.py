"""Whatever a user's file or command line holds, it is read or refused with a message. Nothing else is raised."""

import contextlib
import io
import json

import numpy as np
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import example, given
from hypothesis import strategies as st

from speechsquad import overrides
from speechsquad.audio import Audio
from speechsquad.audiofiles import decode_audio
from speechsquad.data.librispeech import read_librispeech
from speechsquad.data.manifest import read_manifest
from speechsquad.data.ratings import read_ratings
from speechsquad.data.squad import Question, read_predictions, read_squad, squad_json
from speechsquad.errors import Problem

TEXT = st.text(st.characters(), max_size=6) | st.sampled_from(["a.wav", "~nobody/a", "a" * 300, "\0", "\ud800", "3"])
KEYS = st.sampled_from(
    ["data", "paragraphs", "context", "qas", "id", "question", "answers", "text", "audio_filepath", "prediction_text"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)
CLEAN = {
    "squad": (read_squad, json.dumps(squad_json([Question("q", "Who?", "Ada did.", ("Ada",))]), indent=1)),
    "manifest": (read_manifest, '{"id": "q", "audio_filepath": "a.wav"}\n{"id": 2, "audio_filepath": "./a.wav"}\n'),
    "predictions": (read_predictions, '{"q": "Ada", "r": ""}'),
    "librispeech": (lambda path: read_librispeech(path.parent), "a WHO DID\n"),
    "ratings": (lambda path: [*read_ratings(path, {"c"})], "rater,clip,rating\nAda,c.wav,4\n"),
    "mturk": (
        lambda path: [*read_ratings(path, {"c"})],
        'WorkerId,Input.clip_1,Answer.taskAnswers\nAda,c.wav,"[{""rating_1"":""4""}]"\n',
    ),
}
EDITS = st.lists(
    st.tuples(st.integers(0, 999), st.integers(0, 5), st.binary(max_size=3) | TEXT.map(ascii).map(str.encode)),
    min_size=1,
    max_size=4,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "a.wav").touch()
    return folder / "given.trans.txt"


def edited(content, edits):
    for at, removed, added in edits:
        at %= len(content) + 1
        content = content[:at] + added + content[at + removed :]
    return content


def read_or_refused_by_name(read, path, content):
    path.write_bytes(content)
    try:
        read(path)
    except Problem as error:
        assert str(path.parent) in str(error)


@pytest.mark.parametrize("kind", CLEAN)
@given(edits=EDITS)
def test_a_damaged_file(path, kind, edits):
    read, clean = CLEAN[kind]
    path.write_text(clean)
    assert read(path)
    read_or_refused_by_name(read, path, edited(clean.encode(), edits))


@pytest.mark.parametrize("read", [read_squad, read_manifest, read_predictions])
@given(values=st.lists(JSON, min_size=1, max_size=2))
@example(values=[{"id": "q", "audio_filepath": "~nobody-at-all/a.wav"}])
@example(values=[{"id": "q", "audio_filepath": "a" * 300}])
def test_json_of_any_shape(path, read, values):
    read_or_refused_by_name(read, path, "\n".join(map(json.dumps, values)).encode())


@given(EDITS.map(lambda edits: [(at % 48, removed, added) for at, removed, added in edits]))
def test_a_damaged_audio_header(edits):
    with contextlib.suppress(Problem):
        audio = decode_audio(io.BytesIO(edited(Audio(np.zeros(800), 16000).wav(), edits)), "a.wav", max_s=5)
        assert 0 < audio.seconds <= 5 and np.isfinite(audio.samples).all()


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters=",$'\"\\[]{}"), min_size=1))
def test_a_path_reaches_the_config_as_it_was_typed(name):
    (word,) = overrides.fit([f"data.path=/{name}.json"])
    assert OverridesParser.create().parse_override(word).value() == f"/{name}.json"
