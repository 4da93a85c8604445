"""What a recognizer of whole questions does first: it skips sound with no speech, and cuts long audio at pauses."""

from collections.abc import Iterator

import numpy as np

from speechsquad.audio import Audio, Samples, levels_db

SHORTEST_S, LONGEST_S, PAUSE_S = 18, 29, 0.2  # Whisper's window is 30 s
STEADY_DB = 2.5


def segments(samples: Samples, rate_hz: int) -> Iterator[Samples]:
    while len(samples) > LONGEST_S * rate_hz:
        levels = levels_db(Audio(samples[SHORTEST_S * rate_hz : LONGEST_S * rate_hz], rate_hz), PAUSE_S)
        cut = round((SHORTEST_S + (int(np.argmin(levels)) + 0.5) * PAUSE_S) * rate_hz)
        yield samples[:cut]
        samples = samples[cut:]
    yield samples


def is_steady(samples: Samples, rate_hz: int) -> bool:
    """Silence, hiss and hum keep their level in the band of the voice. Whisper would find words in them."""
    size = rate_hz // 10
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    band = np.fft.rfft(frames * np.hanning(size))[:, 20:200]  # 200 to 2,000 Hz
    levels = 10 * np.log10((np.abs(band) ** 2).sum(axis=1) + 1e-6)
    return not len(frames) or levels.max() - np.median(levels) < STEADY_DB
