"""What the generator's workers are told to do."""

from dataclasses import dataclass
from typing import Literal

RATE_HZ = 16_000  # of the question audio that is sent


@dataclass(frozen=True)
class Clip:
    """A question, and where its 16-bit audio lies in the file that all workers map."""

    id: str
    question: str
    gold: tuple[str, ...]
    passage: str
    offset: int
    size: int
    trailing_silence_s: float | None

    @property
    def seconds(self) -> float:
        return self.size / 2 / RATE_HZ


@dataclass(frozen=True)
class Load:
    streams: int
    questions: int
    chunk_ms: int
    timeout_s: float
    answer_format: Literal["float32", "int16"]


@dataclass(frozen=True)
class Plan:
    target: str
    load: Load
    measured: list[Clip]  # asked in this order, and again from the start if there are too few
    fillers: list[Clip]  # asked to warm up, and to hold the load to the end
    audio_fd: int
