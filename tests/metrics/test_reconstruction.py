import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speechsquad.audio import Audio, joined
from speechsquad.audiofiles import read_audio
from speechsquad.data.corpus import SAMPLE
from speechsquad.metrics import reconstruction
from speechsquad.metrics.reconstruction import _pesq_cuts, score
from tests.support import shared

SPEECH = Audio(joined(read_audio(path).samples for path in sorted(SAMPLE.glob("*.flac"))[:2]), 16000)
NOISY = Audio(SPEECH.samples + np.random.default_rng(0).normal(0, 0.02, len(SPEECH.samples)).astype("f4"), 16000)


def pair(entry, rate_hz):
    return [read_audio(shared(f"data/metric_pairs/{entry[side]}")).at(rate_hz) for side in ("ref", "deg")]


@pytest.fixture
def expected():
    return json.loads(shared("data/metric_pairs/expected_scores.json").read_text())


def test_pesq_and_stoi_give_their_published_scores(expected):
    wanted = expected["pesq"]["published"] | {"stoi": expected["pesq"]["measured_here_pystoi_0.4.1"]["stoi"]}
    assert {name: score(name, *pair(expected["pesq"], 16000)) for name in wanted} == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(("index", "rate_hz"), [(0, 48000), (2, 48000), (4, 48000)])
def test_visqol_gives_googles_conformance_scores(expected, index, rate_hz):
    """Google scored its speech pairs at their own 48 kHz."""
    entry = expected["visqol"]["published"][index]
    x, y = (audio.samples.astype(float) for audio in pair(entry, rate_hz))
    found = reconstruction._visqol(entry["mode"] == "speech").measure_from_arrays(x, y, rate_hz).moslqo
    assert found == pytest.approx(entry["moslqo"], abs=0.005)


@settings(max_examples=25)
@given(st.floats(-40, 60), st.floats(0.01, 10))
def test_si_sdr_of_a_known_ratio_at_any_gain(ratio_db, gain):
    x = SPEECH.samples.astype(float)
    noise = np.random.default_rng(0).normal(size=len(x))
    noise -= x * (x @ noise) / (x @ x)
    noise *= np.linalg.norm(x) / np.linalg.norm(noise) / 10 ** (ratio_db / 20)
    assert score("si_sdr", SPEECH, Audio(gain * (x + noise), 16000)) == pytest.approx(ratio_db, abs=1e-6)


def test_an_exact_copy_scores_the_cap_and_no_loss():
    found = [score(name, SPEECH, SPEECH) for name in ("si_sdr", "sdr", "mse", "mel_loss", "spectral_convergence")]
    assert found == [100, 100, 0, 0, 0]


def test_sdr_is_bss_evals():
    import fast_bss_eval

    filtered = Audio(np.convolve(NOISY.samples, [0.2, 0.5, -0.3])[:-2], 16000)
    theirs = fast_bss_eval.sdr(SPEECH.samples[None].astype(float), filtered.samples[None])[0]
    assert score("sdr", SPEECH, filtered) == pytest.approx(theirs, abs=1e-4)


def test_the_spectral_metrics_against_torchs_stft_and_transformers_filters():
    import torch
    from transformers.audio_utils import mel_filter_bank

    def spectra(size, window, padding):
        options = {"window": window, "pad_mode": padding, "return_complex": True}
        return (torch.stft(torch.from_numpy(a.samples), size, **options).abs().numpy() for a in (SPEECH, NOISY))

    x, y = spectra(2048, torch.hann_window(2048), "constant")
    assert score("spectral_convergence", SPEECH, NOISY) == pytest.approx(
        np.linalg.norm(x - y) / np.linalg.norm(x), 1e-4
    )
    total = 0
    for size, bands in ((2048, 150), (512, 80)):
        filters = mel_filter_bank(size // 2 + 1, bands, 0, 8000, 16000, norm="slaney", mel_scale="slaney").T
        x, y = (filters @ spectrum for spectrum in spectra(size, torch.hann_window(size).sqrt(), "reflect"))
        total += np.abs(x - y).mean() + np.abs(2 * np.log10(x.clip(1e-5)) - 2 * np.log10(y.clip(1e-5))).mean()
    assert score("mel_loss", SPEECH, NOISY) == pytest.approx(total, 1e-3)


@settings(max_examples=25)
@given(st.floats(1, 200), st.floats(0.4, 3))
def test_pesq_is_never_given_more_utterances_than_it_has_room_for(seconds, period_s):
    time_s = np.arange(int(seconds * 16000), dtype=np.float32) / 16000
    edges = [0, *_pesq_cuts(Audio(np.sin(2000 * time_s) * (time_s % period_s < period_s / 2), 16000)), len(time_s)]
    assert np.diff(edges).max() / 16000 / period_s < 50 and np.diff(edges).min() >= 16000
