import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechsquad import wire
from speechsquad.loadgen.asking import chunks
from speechsquad.loadgen.receiving import Receiver
from speechsquad.records import Record


@given(st.integers(1, 100_000), st.integers(10, 10_000))
def test_chunks_hold_every_sample_once_and_none_leaves_before_it_is_spoken(samples, chunk_ms):
    starts, ends, times_s = map(np.array, zip(*chunks(2 * samples, chunk_ms), strict=True))
    assert [*starts, 2 * samples] == [0, *ends] and times_s == pytest.approx(ends / 32000)
    assert {*(ends - starts)[:-1]} <= {32 * chunk_ms} and 0 < ends[-1] - starts[-1] <= 32 * chunk_ms


@given(st.sampled_from(["float32", "int16"]), st.integers(0, 50), st.lists(st.integers(0, 200)))
def test_an_answer_has_the_same_length_and_onset_wherever_its_bytes_are_cut(kind, silent, cuts):
    samples = np.pad(np.full(50, 0.5 if kind == "float32" else 9000, kind), (silent, 0))
    record = Record(id="q", passage="p", question="?", gold=(), audio_s=1, trailing_silence_s=0)
    receiver, data = Receiver(record, kind, keep_audio=True), samples.tobytes()
    for start, end in itertools.pairwise([0, *sorted(cuts), len(data)]):
        receiver.take(wire.Response(audio_content=data[start:end]), now=0)
    assert np.array_equal(np.concatenate(receiver.audio), samples) and record.audible_after_s == silent / 22050
    assert sum(length for _, length in record.packets) == pytest.approx(len(samples) / 22050)
