"""The questions that speech lost, with their audio."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from speechsquad.records import Outcome
from speechsquad.results.comparing import Point
from speechsquad.results.folders import LOST

MOST = 12


@dataclass(frozen=True)
class Loss:
    point: str
    outcome: Outcome
    wav: bytes
    typed_was_right: bool  # or else it was not asked


def losses(points: Sequence[Point]) -> list[Loss]:
    """From each point in turn, and each mishearing once."""
    found: dict[object, Loss] = {}
    for loss in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*map(_of, points)))):
        if len(found) == MOST:
            break
        found.setdefault((loss.outcome.id, loss.outcome.transcript), loss)
    return [*found.values()]


def _of(point: Point) -> Iterator[Loss]:
    folder = point.counted[0].folder
    for outcome in point.counted[0].outcomes if (folder / LOST).exists() else ():
        if (path := folder / LOST / f"{outcome.number}.wav").exists():
            yield Loss(point.name, outcome, path.read_bytes(), "typed_f1" in point.figures)
