"""What the generator's workers are told to do."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from speechsquad.endpoint import Endpoint
from speechsquad.errors import Problem

RATE_HZ = 16_000  # of the question audio that is sent


class Hopeless(Problem):
    """The server fails every question, so the run was given up."""


@dataclass(frozen=True)
class SpokenQuestion:
    """A question, and where its 16-bit audio lies in the file that all workers share."""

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
class Closed:
    """Each stream asks its next question when its answer has arrived whole."""

    streams: int
    kind: Literal["closed"] = "closed"


@dataclass(frozen=True)
class Poisson:
    """Questions arrive at random, whatever the server does."""

    rate: float  # questions a second
    seed: int
    streams: int  # the most in flight; further arrivals queue in the client
    kind: Literal["poisson"] = "poisson"


@dataclass(frozen=True)
class OnePass:
    """NVIDIA's client: a closed loop with no warm-up, that runs down at the end."""

    streams: int
    offset_s: float  # between the streams' starts
    wait_for_answer: bool
    kind: Literal["one_pass"] = "one_pass"


@dataclass(frozen=True)
class Server(Endpoint):
    answer_format: Literal["float32", "int16"] = "float32"
    timeout_s: float = 120


@dataclass(frozen=True)
class Plan:
    server: Server
    arrivals: Closed | Poisson | OnePass
    chunk_ms: int
    measured: list[SpokenQuestion]  # asked in this order, and again from the start if there are too few
    fillers: list[SpokenQuestion]  # asked to warm up, and to hold the load to the end
    questions: int | None  # how many are measured; or
    duration_s: float | None = None  # for how long measured questions start
    channels: int | None = None  # over all workers
    answer_folders: tuple[Path, ...] = ()  # by MPI rank: where each answer is saved as NUMBER.wav
    answers_kept: int | None = None  # or only those of this many first questions, if not empty, once the run is over

    @property
    def expected_streams(self) -> int:
        """In an open loop, generously: as if each question were open for 10 s."""
        most = self.arrivals.streams
        return min(most, math.ceil(10 * self.arrivals.rate)) if isinstance(self.arrivals, Poisson) else most


@dataclass(frozen=True)
class Share:
    """One worker's part in a plan."""

    plan: Plan
    worker: int
    workers: int
    rank: int
    audio_fd: int

    @property
    def streams(self) -> range:
        return range(self.worker, self.plan.arrivals.streams, self.workers)
