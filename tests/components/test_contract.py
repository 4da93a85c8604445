"""Every engine against the one contract. Riva's clients are in tests/service, and tests/environments has the rest."""

import shutil
import sys

import numpy as np
import pytest

from speechsquad.audio import joined
from speechsquad.components.asr import WholeQuestion
from speechsquad.components.work import complete
from speechsquad.errors import Problem
from speechsquad.service.contract import OF_FORM
from speechsquad.service.pipeline import as_question
from speechsquad.tasks.check import faults_of
from tests.components import tone_transducer
from tests.components.tone_transducer import tone
from tests.components.web_servers import ours, web_server
from tests.support import PASSAGE, ROOT, broken_promises, engine, piper


@pytest.mark.parametrize(
    "words",
    [
        "asr=whisper",
        "asr=whisper asr.model=openai/whisper-tiny placement.asr.precision=float32",
        "asr=faster_whisper",
        "asr=transformers",
        "asr=wav2vec2",
        "asr=pocketsphinx asr.decoders=1",
        "qa=tinyroberta",
        "qa=tinyroberta placement.qa.precision=bfloat16",
        "qa=distilbert qa.model=distilbert/distilbert-base-cased-distilled-squad",
        "tts=piper",
        "tts=espeak",
    ],
)
def test_an_engine_with_real_weights(words):
    if "espeak" in words and not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    assert broken_promises(words.partition("=")[0], *words.split()) == {}


@pytest.mark.parametrize(
    "words", ["asr=openai asr.model=m", "qa=openai qa.model=m", "tts=openai tts.model=m tts.voice=v", "tts=marytts"]
)
def test_an_http_client(words):
    stage = words.partition("=")[0]
    with web_server() as server:
        assert broken_promises(stage, *words.split(), f"{stage}.url={server.url}") == {}


def test_a_transcript_in_capitals_is_answered():
    assert complete(ours("qa").read(as_question("WHO BUILT THE BRIDGE"), PASSAGE)).text == "Ada Whitlock"


def test_kaldi_on_its_eight_words():
    assert broken_promises("asr", "asr=kaldi_librispeech", f"asr.model={ROOT}/tests/kaldi/model", trained=False) == {}


def test_icefall_on_a_model_that_hears_tones(tmp_path):
    words = "asr=icefall", *tone_transducer.build(tmp_path)
    assert broken_promises("asr", *words, trained=False) == {}
    icefall = engine("asr", *words)
    tune = joined([tone("HIGH"), tone("LOW"), tone("MIDDLE"), tone("LOW", 0.1)])  # it ends inside a chunk
    assert complete(icefall.listen("").finish(tune)).split() == ["HIGH", "LOW", "MIDDLE", "LOW"]
    assert complete(icefall.listen("").finish(tune / 1000)) == ""

    listeners = [icefall.listen("") for _ in range(2)]
    calls = [next(listener.feed(tone(word, 0.5))) for listener, word in zip(listeners, ("LOW", "HIGH"), strict=True)]
    assert calls[0].function == calls[1].function
    calls[0].function([call.item for call in calls])
    assert [complete(listener.finish(joined([]))).strip() for listener in listeners] == ["LOW", "HIGH"]
    with pytest.raises(Problem, match=r"encoder-tones\.onnx"):
        engine("asr", *words, "placement.asr.precision=float32")


class Clipped:
    """It loses the end of each question, and remembers the last."""

    rate_hz, count = 16000, 0

    def listen(self, passage):
        return WholeQuestion(self.transcribe, self.rate_hz)

    def transcribe(self, samples):
        self.count += 1
        return "so " * (self.count == 1) + complete(ours("asr").listen("").finish(samples[:-7000]))


class Integers:
    rate_hz = 22050

    def speak(self, text):
        return (piece * np.float32(32767) for piece in piper().speak(text))


def test_the_contract_finds_the_usual_faults():
    heard = faults_of("asr", Clipped(), trained=True, workers=2)
    assert heard["hears a sentence to its last word"] and heard["hears the same in chunks and in company"]
    spoken = faults_of("tts", Integers(), trained=False, workers=2)
    assert ["far outside" in fault for fault in spoken.values()] == [True] * len(OF_FORM["tts"])


def test_a_missing_library_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    with pytest.raises(Problem, match=r"pip install '\.\[pocketsphinx\]'"):
        engine("asr", "asr=pocketsphinx")
