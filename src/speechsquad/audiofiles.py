"""Reads audio in any format that FFmpeg knows."""

from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from speechsquad.audio import MAX_QUESTION_S, MAX_RATE_HZ, MIN_RATE_HZ, Audio
from speechsquad.errors import Problem

FRAME_SAMPLES = 32_768  # a file's own frames are so short that Python would take most of the time
OPTIONS = {
    "protocol_whitelist": "none",  # or a playlist could open other files or addresses
    "max_probe_packets": "1",  # or most of a WAV file's time would go on testing whether its PCM is really DTS
}


def read_audio(path: Path, max_s: float = MAX_QUESTION_S) -> Audio:
    try:
        with path.open("rb") as file:
            return decode_audio(file, str(path), max_s)
    except OSError as error:
        raise Problem(f"{path} cannot be read as audio: {error.strerror}") from error


def decode_audio(file: BinaryIO, name: str, max_s: float) -> Audio:
    """With its channels mixed down."""
    pieces, count, rate_hz = [], 0, 0
    to_float = av.AudioResampler(format="flt", frame_size=FRAME_SAMPLES)
    try:
        with av.open(file, "r", container_options=OPTIONS) as media:
            if not media.streams.audio:
                raise Problem(f"{name} holds no audio")
            for decoded in chain(media.decode(audio=0), [None]):  # which flushes the last frame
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
