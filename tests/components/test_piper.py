import numpy as np
import onnxruntime
import pytest

from speechsquad.components import models
from speechsquad.components.tts.piper import Piper
from speechsquad.errors import Problem
from tests.support import piper

TEXT = "the tenth and eleventh centuries, as most historians of the northern coast now believe"


def test_streamed_audio_equals_that_of_one_pass_by_another_instance():
    pieces, (whole,) = list(piper().speak(TEXT)), Piper("en_US-john-medium", stream=False).speak(TEXT)
    assert len(pieces) > 2 and len(pieces[0]) < 0.4 * piper().rate_hz
    assert np.abs(np.concatenate(pieces) - whole).max() < 1e-4 < 0.1 < np.abs(whole).max()


@pytest.mark.parametrize("voice", ["en_US-john-medium", "en_GB-cori-high"])
def test_our_graphs_give_the_audio_of_the_original_voice(voice):
    file = f"en/{voice.replace('-', '/')}/{voice}.onnx"
    original = onnxruntime.InferenceSession(models.fetch("rhasspy/piper-voices", (file, f"{file}.json")).folder / file)
    ids, no_noise = np.random.default_rng(0).integers(14, 40, (1, 30)), np.array([0, 1, 0], "f4")
    inputs = {"input": ids, "input_lengths": np.array([ids.size]), "scales": no_noise}
    theirs = original.run(None, inputs)[0].ravel()
    ours = np.concatenate([*piper(voice)._vocode(piper(voice)._front.run(inputs)[0])])
    assert np.abs(ours - theirs).max() < 1e-4 and np.abs(theirs).max() > 0.01


@pytest.mark.parametrize("text", ["北京", "Ελλάδα", "[[x]]", "\x00bridge"])
def test_unusual_text_is_audible(text):
    assert np.abs(np.concatenate(list(piper().speak(text)))).max() > 0.05


def test_trimming_drops_only_the_silence_in_front():
    whole, trimmed = (np.concatenate(list(v.speak(TEXT))) for v in (piper(), Piper("en_US-john-medium", trim=True)))
    assert np.allclose(whole[-len(trimmed) :], trimmed, atol=1e-4) and np.abs(whole[: -len(trimmed)]).max() <= 0.01
    assert np.argmax(np.abs(trimmed) > 0.01) < 0.003 * 22050


def test_a_misspelt_voice_is_named():
    with pytest.raises(Problem, match="'john' is neither"):
        Piper("john")
