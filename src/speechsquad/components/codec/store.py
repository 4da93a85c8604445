"""Each clip is encoded once, and kept on disk under its content and the encoder's settings."""

import io
import time
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy

from speechsquad.audio import Audio, Samples
from speechsquad.audiofiles import read_audio
from speechsquad.components.codec import Codec, Encoded
from speechsquad.errors import Problem
from speechsquad.files import cache_folder, digest, file_digest, write_whole

MAX_CLIP_S = 600
MAX_PEAK = 10  # a codec may overshoot; but most metrics would not notice one that gives 16-bit values
RECIPE = 1  # raise it with any change to what is stored
MAX_DELAY_S, CLEAR_MATCH, ENVELOPE_S = 0.5, 0.5, 0.02
CLEAR_GAIN = 0.8  # a lag counts if it leaves no more than this share of the mismatch


@dataclass(frozen=True)
class Encoding:
    encoded: Encoded
    seconds: float  # of the audio
    took_s: dict[str, float]  # by step; empty where it came from the cache, or there was nothing to do


class Store:
    def __init__(self, codec: Codec, speech: Path) -> None:
        """The codec's delay is measured on `speech`."""
        self.codec, self._speech = codec, speech
        self.key = digest(RECIPE, codec.version, codec.encoder_key)

    def encoding(self, path: Path, audio: Audio | None = None) -> Encoding:
        """`audio` is the file's, if it has been read."""
        folder = cache_folder() / "latents" / digest(RECIPE, self.codec.encoder_key)
        kept = sharded(folder, file_digest(path), ".npz") if self.codec.encoder_key else None
        if kept and kept.exists():
            with np.load(kept) as stored:
                return Encoding({k: stored[k] for k in stored if k != "seconds"}, float(stored["seconds"]), {})
        audio = audio or read_audio(path, MAX_CLIP_S)
        with getattr(self.codec, "turn", nullcontext()):
            began = time.perf_counter()
            encoded = self.codec.encode(audio)
            took_s = {getattr(self.codec, "step", "encode"): time.perf_counter() - began}
        if kept:
            np.savez(buffer := io.BytesIO(), allow_pickle=False, seconds=audio.seconds, **encoded)
            write_whole(kept, buffer.getvalue())
        return Encoding(encoded, audio.seconds, took_s if kept else {})

    def latents(self, encoding: Encoding) -> Samples:
        """They must come at the rate that the codec states, since CTC's frames are counted from it."""
        latents, expected = self.codec.latents(encoding.encoded), encoding.seconds * self.codec.frame_rate_hz
        if not len(latents) or abs(len(latents) - expected) > 3 + 0.02 * expected:
            rate_hz = self.codec.frame_rate_hz
            raise Problem(f"{len(latents)} frames came for {encoding.seconds:.2f} s, from a codec at {rate_hz:g} Hz")
        if not np.isfinite(latents).all():
            raise Problem("the latents are not finite")
        return latents

    def decoded(self, encoding: Encoding) -> Audio:
        """With the codec's delay taken out, and no longer than the clip."""
        audio = self.codec.decode(encoding.encoded)
        if not np.isfinite(audio.samples).all():
            raise Problem("the decoded audio is not finite")
        if np.abs(audio.samples).max(initial=0) > MAX_PEAK:
            raise Problem("the decoded audio is far outside ±1, the range of a codec's input and output")
        late = round(self.delay_s * audio.rate_hz)
        samples = audio.samples[late:] if late >= 0 else np.pad(audio.samples, (-late, 0))
        return Audio(samples[: round(encoding.seconds * audio.rate_hz)], audio.rate_hz)

    @cached_property
    def delay_s(self) -> float:
        """One for all clips: a lag fitted to each would flatter a codec that does not keep the waveform."""
        after = self.codec.decode(self.encoding(self._speech).encoded)
        pair = read_audio(self._speech).at(after.rate_hz).samples, after.samples
        lag, match = _best_lag(*pair, round(MAX_DELAY_S * after.rate_hz))
        if match < CLEAR_MATCH:  # then its loudness may still show a delay that is longer than a frame
            window = np.hanning(size := round(ENVELOPE_S * after.rate_hz))
            before, later = (np.convolve(np.abs(samples), window, "same") for samples in pair)
            lag, match = _best_lag(before - before.mean(), later - later.mean(), round(MAX_DELAY_S * after.rate_hz))
            lag *= abs(lag) > size / 2
        return lag / after.rate_hz if match >= CLEAR_MATCH else 0.0


def sharded(folder: Path, key: str, suffix: str) -> Path:
    return folder / key[:2] / f"{key}{suffix}"


def _best_lag(before: Samples, after: Samples, most: int) -> tuple[int, float]:

    lags = scipy.signal.correlation_lags(len(after), len(before))
    scale = float(np.linalg.norm(before) * np.linalg.norm(after)) or 1
    matches = np.abs(scipy.signal.correlate(after, before, method="fft")) * (np.abs(lags) <= most) / scale
    best, in_place = float(matches.max()), float(matches[lags == 0][0])
    return int(lags[matches.argmax()]) * (1 - best**2 < CLEAR_GAIN * (1 - in_place**2)), best
