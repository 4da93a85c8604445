"""How an engine offers its work in steps, so that the service can order, batch and drop it.

A method that returns `Work[T]` may simply return the value. Or it may be a generator: a bare `yield` marks a point at
which more urgent work can run, and `result = yield Batched(function, item)` lets the item share a call with those of
other questions. An engine that waits for a server has `async` methods instead, and takes no core.
"""

from collections.abc import Callable, Generator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

ALONE = ContextVar("ALONE", default=True)  # whether the other cores had nothing to do when this step began


@dataclass(frozen=True)
class Batched:
    function: Callable[[list[Any]], Sequence[Any]]  # one result for each item, in order
    item: Any
    exclusive: bool = False  # one call at a time, so that items gather meanwhile. Right for a GPU.
    most: int | None = None  # items in a call, where the function has a limit of its own


Steps: TypeAlias = Generator[Batched | None, Any, T]
Work: TypeAlias = T | Steps[T]


def steps(work: Work[T]) -> Steps[T]:
    return (yield from work) if isinstance(work, Generator) else work


def complete(work: Work[T]) -> T:
    """Do the work here and now, alone."""
    remaining, result = steps(work), None
    while True:
        try:
            call = remaining.send(result)
        except StopIteration as done:
            return done.value
        result = call.function([call.item])[0] if call else None
