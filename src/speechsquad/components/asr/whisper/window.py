"""The frames of audio that Whisper's encoder is given."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechsquad.audio import Samples

Floats = NDArray[np.float32]

RATE_HZ = 16_000
FFT, HOP = 400, 160
FRAME = 2 * HOP  # samples in one encoder frame
WINDOW_FRAMES = 1500  # 30 s
HANN = np.hanning(FFT + 1)[:-1].astype(np.float32)

# With under a second of unbroken silence after the speech, the decoder often stops at the first word.
MARGIN_FRAMES = 60
PADDING_FRAMES = 48


@dataclass(frozen=True)
class Window:
    power: Floats  # the spectrogram: (2 * frames, 201)
    frames: NDArray[np.int64]  # which of those frames are encoded,
    positions: NDArray[np.int64]  # at what places in the 30 s,
    frame_bias: Floats  # and the log of how many each stands for


def window(samples: Samples, short: bool) -> Window:
    """Of up to 30 s of audio.

    Whisper was trained on audio padded to 30 s, and loops or drops words when the padding is cut off. So a short
    window keeps a sample of the padding's frames, and lets each count, in every attention, for those around it.
    """
    heard = min(WINDOW_FRAMES, len(samples) // FRAME + MARGIN_FRAMES)
    count = min(PADDING_FRAMES if short else WINDOW_FRAMES, WINDOW_FRAMES - heard)
    edges = np.linspace(heard, WINDOW_FRAMES, count + 1).round().astype(int)
    positions = np.concatenate([np.arange(heard), (edges[:-1] + edges[1:]) // 2])
    bias = np.concatenate([np.zeros(heard), np.log(np.diff(edges))]).astype(np.float32)
    # Before its position is added, every frame of the padding is the same as the first.
    power = _power_spectrogram(samples, min(WINDOW_FRAMES, heard + 2))
    return Window(power, np.minimum(positions, heard), positions, bias)


def _power_spectrogram(samples: Samples, frames: int) -> Floats:
    padded = np.pad(np.pad(samples, (0, frames * FRAME - len(samples))), FFT // 2, mode="reflect")
    spectrum = np.fft.rfft(sliding_window_view(padded, FFT)[:-1:HOP] * HANN)
    return (spectrum.real**2 + spectrum.imag**2).astype(np.float32, copy=False)
