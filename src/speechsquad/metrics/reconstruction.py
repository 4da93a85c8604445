"""How near a decoded clip is to its original, by CodecBench's definitions. Both are aligned, and of one length."""

import math
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import scipy

from speechsquad.audio import Audio, Samples, levels_db
from speechsquad.errors import extra
from speechsquad.spectra import magnitudes, mel_filters

RATE_HZ = 16_000
SILENT, SHORTEST_S = 1e-4, 0.128  # the longest analysis window
MAX_DB = 100  # an exact copy would score infinity
SDR_TAPS = 512
# PESQ has room for 50 utterances, and beyond that overwrites its memory. Each takes 0.4 s with its pause.
PESQ_SAFE_S, PESQ_WHOLE_S, PESQ_WHOLE_BURSTS = 19, 40, 30


class Unscorable(Exception):
    """A metric is not defined for this clip. The message says why."""


def check_scorable(original: Audio) -> None:
    if original.seconds < SHORTEST_S:
        raise Unscorable(f"the clip is shorter than {SHORTEST_S} s")
    if np.ptp(original.samples) < SILENT:
        raise Unscorable("the clip is silent in mono")


def mse(original: Audio, decoded: Audio) -> float:
    return float(np.mean((original.samples.astype(float) - decoded.samples) ** 2))


def si_sdr(original: Audio, decoded: Audio) -> float:
    """Le Roux and others' (2019), with no mean removed."""
    x, y = original.samples.astype(float), decoded.samples.astype(float)
    target = x * (x @ y) / (x @ x)
    return _db(target @ target, (y - target) @ (y - target))


def sdr(original: Audio, decoded: Audio) -> float:
    """BSS-Eval's for one source: what a filter of 512 taps can make of the original is no distortion."""
    x, y = original.samples.astype(float), decoded.samples.astype(float)
    own, shared = (scipy.signal.correlate(a, x, method="fft")[len(x) - 1 :][:SDR_TAPS] for a in (x, y))
    target = scipy.signal.fftconvolve(x, np.linalg.solve(scipy.linalg.toeplitz(own), shared))
    error = np.pad(y, (0, SDR_TAPS - 1)) - target
    return _db(target @ target, error @ error)


def spectral_convergence(original: Audio, decoded: Audio) -> float:
    x, y = (magnitudes(audio.samples, np.hanning(2049)[:-1], 512, "constant") for audio in (original, decoded))
    return float(np.linalg.norm(x - y) / np.linalg.norm(x))


def mel_loss(original: Audio, decoded: Audio) -> float:
    total = 0.0
    for size, bands in ((2048, 150), (512, 80)):
        window, filters = np.sqrt(np.hanning(size + 1)[:-1]), mel_filters(original.rate_hz, size, bands)
        x, y = (magnitudes(audio.samples, window, size // 4) @ filters for audio in (original, decoded))
        total += np.abs(x - y).mean() + 2 * np.abs(np.log10(np.maximum(x, 1e-5) / np.maximum(y, 1e-5))).mean()
    return float(total)


def stoi(original: Audio, decoded: Audio) -> float:
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            return float(extra("pystoi", "codecs").stoi(original.samples, decoded.samples, original.rate_hz))
        except RuntimeWarning as error:  # with which it would return 1e-05
            raise Unscorable("STOI needs 0.4 s of sound") from error


def pesq(mode: str, original: Audio, decoded: Audio) -> float:
    """A long clip is cut at its pauses, and the parts that hold speech are averaged by their length."""
    library, scores, lengths = extra("pesq", "codecs"), [], []
    for x, y in zip(*(np.split(a.samples, _pesq_cuts(original)) for a in (original, decoded)), strict=True):
        try:
            if np.ptp(x) >= SILENT:
                scores.append(library.pesq(RATE_HZ, x, y, mode))
                lengths.append(len(x))
        except library.BufferTooShortError as error:
            raise Unscorable("PESQ needs 0.25 s") from error
        except library.NoUtterancesError:
            continue
    if not scores:
        raise Unscorable("PESQ found no speech")
    return float(np.average(scores, weights=lengths))


def visqol(original: Audio, decoded: Audio) -> float:
    """In its speech mode at 16 kHz, and in its audio mode at 48 kHz. A clip is padded to a second."""
    if original.seconds < 0.25:
        raise Unscorable("ViSQOL needs 0.25 s")
    x, y = (np.pad(a.samples.astype(float), (0, max(0, a.rate_hz - len(a.samples)))) for a in (original, decoded))
    return float(_visqol(original.rate_hz == RATE_HZ).measure_from_arrays(x, y, original.rate_hz).moslqo)


METRICS: dict[str, Callable[[Audio, Audio], float]] = {
    "pesq_wb": partial(pesq, "wb"),
    "pesq_nb": partial(pesq, "nb"),
    "stoi": stoi,
    "visqol": visqol,
    "mel_loss": mel_loss,
    "mel_loss_fullband": mel_loss,
    "mse": mse,
    "spectral_convergence": spectral_convergence,
    "sdr": sdr,
    "si_sdr": si_sdr,
}


def score(name: str, original: Audio, decoded: Audio) -> float | str:
    """The value, or why there is none."""
    try:
        value = METRICS[name](original, decoded)
    except Unscorable as reason:
        return str(reason)
    except (ValueError, IndexError, ArithmeticError, RuntimeError) as error:
        return f"{name} raised {type(error).__name__}: {error}"
    return value if math.isfinite(value) else f"{name} is not finite"


@cache
def _visqol(speech: bool) -> Any:
    api = extra("visqol", "codecs").VisqolApi()
    api.create(mode="speech" if speech else "audio", use_lattice_model=speech)
    return api


def _pesq_cuts(original: Audio) -> list[int]:
    levels = levels_db(original, 0.1)
    thresholds = np.linspace(levels.min(), levels.max(), 12)[:, None]
    bursts = np.count_nonzero(np.diff((levels > thresholds).astype(int)) > 0, axis=1).max()
    cuts = [0]
    if original.seconds > PESQ_WHOLE_S or bursts > PESQ_WHOLE_BURSTS:
        while len(levels) - cuts[-1] > 10 * PESQ_SAFE_S:
            cuts.append(cuts[-1] + 80 + int(levels[cuts[-1] + 80 : cuts[-1] + 150].argmin()))
    return [round((cut + 0.5) * RATE_HZ / 10) for cut in cuts[1:]]


def _db(wanted: Samples | float, unwanted: Samples | float) -> float:
    with np.errstate(divide="ignore"):
        return float(np.clip(10 * np.log10(wanted) - 10 * np.log10(unwanted), -MAX_DB, MAX_DB))
