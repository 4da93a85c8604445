import contextlib
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechsquad.audio import Audio, from_pcm16
from speechsquad.errors import Problem
from speechsquad.intake import Intake

AUDIO = Audio(np.random.default_rng(0).uniform(-0.5, 0.5, 400).astype("f4"), 16000)
WAV = AUDIO.wav()
WAV_WITH_TAGS = WAV[:36] + b"LIST\x05\0\0\0data!\0" + WAV[36:]


@given(st.sampled_from([AUDIO.pcm16(), WAV, WAV_WITH_TAGS]), st.lists(st.integers(0, 100)))
def test_the_samples_are_the_same_wherever_the_bytes_are_cut(data, cuts):
    intake = Intake(16000, 1, 16000)
    pieces = [intake.push(data[a:b]) for a, b in itertools.pairwise([0, *sorted(cuts), len(data)])]
    assert np.array_equal(np.concatenate([*pieces, intake.close()]), from_pcm16(AUDIO.pcm16()))


@given(st.binary(max_size=80))
def test_a_broken_header_is_refused_or_yields_no_more_than_was_sent(tail):
    with contextlib.suppress(Problem):
        assert len(Intake(16000, 1, 16000).push(b"RIFF\0\0\0\0WAVE" + tail)) <= len(tail) // 2


def test_a_header_that_contradicts_the_config_is_refused():
    with pytest.raises(Problem, match=r"says 16-bit, 16000 Hz.*should say 16-bit PCM, 8000 Hz"):
        Intake(8000, 1, 16000).push(WAV)
