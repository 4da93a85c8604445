"""Cuts audio that is longer than Whisper's window at its quietest moments."""

from collections.abc import Iterator

import numpy as np

from speechsquad.audio import Audio, Samples, levels_db

RATE_HZ = 16_000
SHORTEST_S, LONGEST_S, PAUSE_S = 18, 29, 0.2


def segments(samples: Samples) -> Iterator[Samples]:
    while len(samples) > LONGEST_S * RATE_HZ:
        levels = levels_db(Audio(samples[SHORTEST_S * RATE_HZ : LONGEST_S * RATE_HZ], RATE_HZ), PAUSE_S)
        cut = round((SHORTEST_S + (int(np.argmin(levels)) + 0.5) * PAUSE_S) * RATE_HZ)
        yield samples[:cut]
        samples = samples[cut:]
    yield samples
