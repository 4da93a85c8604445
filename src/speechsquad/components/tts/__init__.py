"""Speech synthesizers."""

from collections.abc import AsyncIterator, Iterator
from typing import Protocol

from speechsquad.audio import Samples


class Synthesizer(Protocol):
    rate_hz: int

    def speak(self, text: str) -> Iterator[Samples] | AsyncIterator[Samples]:
        """Yield the audio in pieces, each as soon as it is made. Text that cannot be pronounced yields none."""
