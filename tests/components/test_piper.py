import numpy as np
import pytest

from speechsquad.components.tts.piper import Piper
from speechsquad.errors import Problem
from tests.support import piper

TEXT = "the tenth and eleventh centuries, as most historians of the northern coast now believe"


def test_streamed_audio_equals_that_of_one_pass_by_another_instance():
    pieces, (whole,) = list(piper().speak(TEXT)), Piper("en_US-john-medium", stream=False).speak(TEXT)
    assert len(pieces) > 2 and len(pieces[0]) < 0.4 * piper().rate_hz
    assert np.abs(np.concatenate(pieces) - whole).max() < 1e-4 < 0.1 < np.abs(whole).max()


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
