"""From the bytes that a client sends to the samples that a recognizer hears."""

import struct

import numpy as np
import soxr

from speechsquad.audio import MAX_QUESTION_S, Samples, from_pcm16
from speechsquad.errors import Problem

MAX_HEADER_BYTES = 1 << 20
_PCM, _EXTENSIBLE = 1, 0xFFFE


class Resampler:
    """Converts a stream piece by piece, with no seams."""

    def __init__(self, from_hz: int, to_hz: int) -> None:
        self._stream = soxr.ResampleStream(from_hz, to_hz, 1) if from_hz != to_hz else None

    def push(self, samples: Samples, last: bool = False) -> Samples:
        return self._stream.resample_chunk(samples, last) if self._stream else samples

    def flush(self) -> Samples:
        return self.push(np.empty(0, np.float32), last=True)


class Intake:
    """16-bit PCM, cut anywhere and perhaps after a WAV header, to mono at the recognizer's rate."""

    def __init__(self, rate_hz: int, channels: int, to_hz: int) -> None:
        self._rate_hz, self._channels = rate_hz, channels
        self._resampler = Resampler(rate_hz, to_hz)
        self._held = b""
        self._past_header = False
        self._frames = 0

    def push(self, data: bytes) -> Samples:
        self._held += data
        if not self._past_header:
            if (length := self._header_length()) is None:
                return np.empty(0, np.float32)
            self._held, self._past_header = self._held[length:], True
        frames = len(self._held) // (2 * self._channels)
        self._frames += frames
        if self._frames > MAX_QUESTION_S * self._rate_hz:
            raise Problem(f"the question is longer than the limit of {MAX_QUESTION_S} s")
        whole, self._held = self._held[: frames * 2 * self._channels], self._held[frames * 2 * self._channels :]
        return self._resampler.push(from_pcm16(whole, self._channels))

    def close(self) -> Samples:
        if not self._frames:
            raise Problem("the stream ended with no audio")
        return self._resampler.flush()

    def _header_length(self) -> int | None:
        """0 where there is no header, and None until that is known."""
        held = self._held
        if not (b"RIFF".startswith(held[:4]) and b"WAVE".startswith(held[8:12])):
            return 0
        offset = 12
        while offset + 8 <= len(held):
            name, size = struct.unpack_from("<4sI", held, offset)
            if name == b"data":
                return offset + 8
            if name == b"fmt " and offset + 24 <= len(held):
                self._check_format(*struct.unpack_from("<HHI6xH", held, offset + 8))
            offset += 8 + size + size % 2
            if offset > MAX_HEADER_BYTES:
                raise Problem("the WAV header has no data chunk in its first megabyte")
        return None

    def _check_format(self, encoding: int, channels: int, rate_hz: int, bits: int) -> None:
        if encoding not in (_PCM, _EXTENSIBLE) or (channels, rate_hz, bits) != (self._channels, self._rate_hz, 16):
            raise Problem(
                f"the WAV header says {bits}-bit, {rate_hz} Hz, {channels} channel(s), but the config means "
                f"16-bit PCM, {self._rate_hz} Hz, {self._channels} channel(s)"
            )
