"""Audio inside the program is mono float32 with its rate."""

import io
import wave
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]

AUDIBLE = 0.01  # -40 dBFS
MAX_QUESTION_S = 120
MIN_RATE_HZ, MAX_RATE_HZ = 8_000, 192_000


@dataclass(frozen=True)
class Audio:
    samples: Samples
    rate_hz: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate_hz

    def at(self, rate_hz: int) -> "Audio":
        if rate_hz == self.rate_hz:
            return self
        return Audio(soxr.resample(self.samples, self.rate_hz, rate_hz), rate_hz)

    def pcm16(self) -> bytes:
        return np.clip(np.rint(self.samples * 32768), -32768, 32767).astype("<i2").tobytes()

    def wav(self) -> bytes:
        with io.BytesIO() as buffer:
            with wave.open(buffer, "wb") as file:
                file.setparams((1, 2, self.rate_hz, 0, "NONE", ""))
                file.writeframes(self.pcm16())
            return buffer.getvalue()


def joined(pieces: Iterable[Samples]) -> Samples:
    return np.concatenate([np.empty(0, np.float32), *pieces])


def from_pcm16(data: bytes, channels: int = 1) -> Samples:
    return np.frombuffer(data, "<i2").reshape(-1, channels).mean(axis=1, dtype=np.float32) / np.float32(32768)


def levels_db(audio: Audio, frame_s: float) -> Samples:
    """The level of each whole frame, in dBFS, with any DC offset taken out."""
    size = round(audio.rate_hz * frame_s)
    frames = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    return 10 * np.log10(frames.var(axis=1) + np.float32(1e-12))


def trailing_silence_s(audio: Audio) -> float | None:
    """The time after the last 10 ms of speech, or None where nothing stands out from the background."""
    levels = levels_db(audio, 0.01)
    if not len(levels):
        return None
    speech = np.flatnonzero(levels > max(levels.max() - 35, np.percentile(levels, 5) + 10))
    return max(0.0, audio.seconds - float(speech[-1] + 1) * 0.01) if len(speech) else None
