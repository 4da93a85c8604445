"""Short-time spectra, as librosa defines them."""

from functools import cache
from typing import Any

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechsquad.audio import Samples


def magnitudes(samples: Samples, window: NDArray[Any], hop: int, padding: Any = "reflect") -> Samples:
    """(frames, bins), with each frame centred on its hop."""
    frames = sliding_window_view(np.pad(samples, len(window) // 2, padding), len(window))[::hop]
    return np.abs(scipy.fft.rfft(frames * window.astype(np.float32)))


@cache
def mel_filters(rate_hz: int, size: int, bands: int) -> Samples:
    """(bins, bands), on Slaney's scale and with his norm, up to half the rate."""
    step = np.log(6.4) / 27  # above 1 kHz, which is 15 mels; below it the scale is linear
    mels = np.linspace(0, 15 + np.log(rate_hz / 2000) / step, bands + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    bins_hz = scipy.fft.rfftfreq(size, 1 / rate_hz)
    triangles = [np.interp(bins_hz, edges_hz[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return (np.transpose(triangles) * 2 / (edges_hz[2:] - edges_hz[:-2])).astype(np.float32)
