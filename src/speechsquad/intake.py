"""From a stream of audio bytes, as a client or a server sends them, to samples."""

import struct

import numpy as np
import soxr

from speechsquad.audio import MAX_QUESTION_S, MAX_RATE_HZ, MIN_RATE_HZ, Samples, from_pcm16
from speechsquad.errors import BadInput

MAX_CHANNELS = 8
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
    """16-bit PCM, cut anywhere and perhaps after a WAV header, to mono at `to_hz`. The header fills in a None."""

    def __init__(self, rate_hz: int | None, channels: int | None, to_hz: int) -> None:
        self._rate_hz, self._channels, self._to_hz = rate_hz or 0, channels or 0, to_hz
        self._resampler: Resampler | None = None  # once the header is past
        self._held = b""
        self._frames = 0

    @property
    def seconds(self) -> float:
        return self._frames and self._frames / self._rate_hz

    def push(self, data: bytes) -> Samples:
        self._held += data
        if not self._resampler:
            if (length := self._header_length()) is None:
                return np.empty(0, np.float32)
            self._held, self._resampler = self._held[length:], self._begin()
        frames = len(self._held) // (2 * self._channels)
        self._frames += frames
        if self._frames > MAX_QUESTION_S * self._rate_hz:
            raise BadInput(f"the audio is longer than the limit of {MAX_QUESTION_S} s")
        whole, self._held = self._held[: frames * 2 * self._channels], self._held[frames * 2 * self._channels :]
        return self._resampler.push(from_pcm16(whole, self._channels))

    def close(self) -> Samples:
        if not self._frames or not self._resampler:
            raise BadInput("the stream ended with no audio")
        return self._resampler.flush()

    def whole(self, data: bytes) -> list[Samples]:
        """A file that may hold no samples."""
        samples = self.push(data)
        return [samples, self.close()] if self._frames else []

    def _begin(self) -> Resampler:
        self._channels = self._channels or 1
        if not self._rate_hz:
            raise BadInput("the audio has no WAV header, and its sample_rate_hertz is 0")
        if not MIN_RATE_HZ <= self._rate_hz <= MAX_RATE_HZ:
            raise BadInput(f"the audio's sample_rate_hertz is {self._rate_hz}, outside {MIN_RATE_HZ} to {MAX_RATE_HZ}")
        if not 1 <= self._channels <= MAX_CHANNELS:
            raise BadInput(f"the audio_channel_count is {self._channels}, outside 1 to {MAX_CHANNELS}")
        return Resampler(self._rate_hz, self._to_hz)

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
                raise BadInput("the WAV header has no data chunk in its first megabyte")
        return None

    def _check_format(self, encoding: int, channels: int, rate_hz: int, bits: int) -> None:
        self._rate_hz, self._channels = self._rate_hz or rate_hz, self._channels or channels
        if encoding not in (_PCM, _EXTENSIBLE) or (channels, rate_hz, bits) != (self._channels, self._rate_hz, 16):
            raise BadInput(
                f"the WAV header says {bits}-bit, {rate_hz} Hz, {channels} channel(s), but should say "
                f"16-bit PCM, {self._rate_hz} Hz, {self._channels} channel(s)"
            )
