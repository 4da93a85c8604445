"""Holds new questions back while a worker is far behind.

An overloaded worker would start them in waves of thousands, which servers refuse, and the server would get the blame.
The verdict still tells the truth: the lag is recorded, and so are the streams that were not in flight.
"""

import asyncio
import math
import time
from collections.abc import Callable

FAR_BEHIND_S = 0.025
MEMORY_S = 40  # how soon the time spent behind is forgotten
HALF_PACE_S = 3  # after this much of it, questions go at half the load's own rate


class Turnstile:
    def __init__(self, own_delay_s: Callable[[], float], spacing_s: float) -> None:
        """`spacing_s` is the time between starts if the server took none."""
        self._own_delay_s, self._spacing_s = own_delay_s, spacing_s
        self._lock = asyncio.Lock()
        self._behind_s = self._held_until = 0.0

    async def wait(self) -> None:
        """After a hiccup the held questions go at twice the load's rate; the longer the hold, the slower."""
        came = time.monotonic()
        async with self._lock:
            while self._own_delay_s() > FAR_BEHIND_S:
                began = time.monotonic()
                await asyncio.sleep(0.005)
                self._advance(time.monotonic())
                self._behind_s += time.monotonic() - began
            if came < self._held_until:
                step_s = self._spacing_s * (0.5 + 1.5 * self._behind_s / HALF_PACE_S)
                self._advance(max(self._held_until, time.monotonic() - FAR_BEHIND_S) + min(step_s, FAR_BEHIND_S))
            await asyncio.sleep(max(0, self._held_until - time.monotonic()))  # one in each turn of the loop at most

    def _advance(self, until: float) -> None:
        self._behind_s *= math.exp(min(0, self._held_until - until) / MEMORY_S)
        self._held_until = until
