"""What is kept of each question or clip. Every figure is a function of these records alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

FORMAT = 1  # of a run folder and everything in it
RECORDS, USAGE, CLIPS, CURVES = "requests.jsonl", "usage.jsonl", "clips.jsonl", "curves.jsonl"


@dataclass(kw_only=True, slots=True)
class Outcome:
    """What was asked, and the words that came back."""

    id: str
    passage: str  # a digest, to tell which questions share one
    question: str
    gold: tuple[str, ...]
    number: int | None = None  # its place among the measured questions; None if it only warmed up or held the load
    transcript: str | None = None
    answer: str | None = None  # None where no text came; empty for "no answer"
    error: str | None = None
    format: int = FORMAT


@dataclass(kw_only=True, slots=True)
class Record(Outcome):
    """A question asked in real time. Times are seconds since its worker began, on that worker's monotonic clock."""

    audio_s: float
    trailing_silence_s: float | None
    worker: int = 0
    cancelled: bool = False  # unmeasured, and cut short when the run ended
    queued_s: float = 0.0  # how long after its arrival it waited in the client for a free stream
    started_s: float = 0.0
    last_sent_s: float | None = None  # when the last chunk left, or was due if the server held it up
    ended_s: float = 0.0
    send_lag_ms: list[float] = field(default_factory=list)  # for each chunk
    backpressure_ms: list[float] = field(default_factory=list)
    receive_lag_ms: float | None = None  # how late the generator was in hearing of events, when the answer began
    packets: list[tuple[float, float]] = field(default_factory=list)  # answer audio: when it came, and its length
    audible_after_s: float | None = None  # how far into the answer's audio the first sample above -40 dBFS is
    timings_ms: dict[str, float] = field(default_factory=dict)


@dataclass(kw_only=True, slots=True)
class Comparison(Outcome):
    """A question put to the pipeline unpaced, both spoken and typed."""

    audio_s: float
    typed_answer: str | None = None


@dataclass(kw_only=True, slots=True)
class ClipRecord:
    """A clip of a corpus that went through a codec."""

    id: str
    content: str  # a digest of its file
    group: str  # its speaker or the like; its own id where none is known
    audio_s: float = 0.0
    bits: int | None = None
    took_s: dict[str, float] = field(default_factory=dict)  # for each step of coding that the cache did not spare
    error: str | None = None
    format: int = FORMAT


@dataclass(kw_only=True, slots=True)
class Reconstructed(ClipRecord):
    scores: dict[str, float] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # why a metric has no score


@dataclass(kw_only=True, slots=True)
class Classified(ClipRecord):
    label: str
    fold: str
    predicted: str | None


@dataclass(kw_only=True, slots=True)
class Transcribed(ClipRecord):
    split: str
    text: str
    fits: bool  # whether it has as many frames as CTC needs for its text
    transcript: str = ""  # in the test split


R = TypeVar("R", bound=Outcome)
K = TypeVar("K", bound=Outcome | ClipRecord)


@contextmanager
def record_writer(path: Path, kind: type[K]) -> Iterator[Callable[[K], K]]:
    """A function that any thread may call. It writes a whole line at once, and gives the record back."""

    def write(record: K) -> K:
        file.write(adapter.dump_json(record) + b"\n")
        file.flush()
        return record

    adapter = TypeAdapter(kind)
    with path.open("wb") as file:
        yield write


def first_of_each(outcomes: Iterable[R]) -> list[R]:
    """The measured questions in their order. One that was asked again counts once, by its first outcome."""
    first: dict[str, tuple[int, R]] = {}
    for outcome in outcomes:
        if outcome.number is not None and (outcome.id not in first or outcome.number < first[outcome.id][0]):
            first[outcome.id] = outcome.number, outcome
    return [outcome for _, outcome in sorted(first.values(), key=lambda pair: pair[0])]


def write_records(path: Path, records: Sequence[K]) -> None:
    with record_writer(path, type(records[0])) as write:
        for record in records:
            write(record)


def read_records(path: Path, kind: type[K]) -> Iterator[K]:
    """A last line that a crash cut short is left out."""
    adapter = TypeAdapter(kind)
    with path.open("rb") as lines:
        yield from (adapter.validate_json(line) for line in lines if line.endswith(b"\n"))
