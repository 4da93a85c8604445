"""Audio inside the program is mono float32 with its rate."""

import io
import wave
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from speechsquad.errors import Problem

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


def read_audio(path: Path, max_s: float = MAX_QUESTION_S) -> Audio:
    try:
        with path.open("rb") as file:
            return decode_audio(file, str(path), max_s)
    except OSError as error:
        raise Problem(f"{path} cannot be read as audio: {error.strerror}") from error


def decode_audio(file: BinaryIO, name: str, max_s: float) -> Audio:
    """Any format that FFmpeg knows, with its channels mixed down."""
    pieces, count, rate_hz = [], 0, 0
    to_float = av.AudioResampler(format="flt")
    try:
        # The empty whitelist keeps a playlist from opening other files or addresses.
        with av.open(file, "r", container_options={"protocol_whitelist": "none"}) as media:
            if not media.streams.audio:
                raise Problem(f"{name} holds no audio")
            for decoded in media.decode(audio=0):
                for frame in to_float.resample(decoded):
                    pieces.append(frame.to_ndarray().reshape(frame.samples, -1).mean(axis=1, dtype=np.float32))
                    count, rate_hz = count + frame.samples, frame.sample_rate
                if count > max_s * rate_hz:
                    raise Problem(f"{name} is longer than the limit of {max_s:g} s")
    except (av.FFmpegError, OSError, ValueError) as error:
        raise Problem(f"{name} cannot be read as audio: {getattr(error, 'strerror', error)}") from error
    if not count:
        raise Problem(f"{name} holds no audio")
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise Problem(f"{name} is sampled at {rate_hz} Hz, outside {MIN_RATE_HZ} to {MAX_RATE_HZ}")
    samples = np.concatenate(pieces)
    if not np.abs(samples).max() < 8:  # lossy codecs overshoot 1 a little; NaN fails too
        raise Problem(f"{name} has samples that are not finite or far outside ±1")
    return Audio(samples, rate_hz)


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
