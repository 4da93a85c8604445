"""One queue for the cores: it orders, batches and drops the work of all engines."""

import asyncio
import contextvars
import heapq
import inspect
import itertools
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Generic, TypeVar

from speechsquad.components.work import ALONE, Batched, Steps, steps

T = TypeVar("T")


class Urgency(IntEnum):
    PLAYING = 0  # an answer that would run dry
    WAITING = 1  # a user waits, or soon will
    AHEAD = 2  # it may never be needed


URGENCY: contextvars.ContextVar[Urgency] = contextvars.ContextVar("URGENCY")  # of the async job that reads it


@dataclass(eq=False)
class Job(Generic[T]):
    urgency: Urgency
    since: float
    serial: int
    remaining: Steps[T]
    future: asyncio.Future[T]
    call: Batched | None = None
    begun: bool = False
    dropped: bool = False

    @property
    def waits(self) -> bool:
        """Whether it waits for a server on the event loop, and takes no worker."""
        return isinstance(self.future, asyncio.Task)

    def __lt__(self, other: "Job[Any]") -> bool:
        return (self.urgency, self.since, self.serial) < (other.urgency, other.since, other.serial)


class Scheduler:
    """Worker threads take the most urgent job, advance it by one step, and choose again."""

    def __init__(self, workers: int, batch_size: int, oldest_first: bool = True) -> None:
        self._batch_size, self._oldest_first = batch_size, oldest_first
        self._queue: list[Job[Any]] = []
        self._held: dict[object, list[Job[Any]]] = {}  # for each exclusive function under way, the jobs that wait
        self._serials = itertools.count()
        self._changed = threading.Condition()
        self._busy = 0
        self._closed = False
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        for thread in self._threads:
            thread.start()

    def submit(self, work: Callable[[], Any], urgency: Urgency, since: float) -> Job[Any]:
        """Queue `work`. Among equals in urgency, the earliest `since` goes first. Cancelling its future drops it."""

        def begin() -> Steps[Any]:
            return (yield from steps(work()))

        loop = asyncio.get_running_loop()
        if inspect.iscoroutinefunction(work):
            (context := contextvars.copy_context()).run(URGENCY.set, urgency)
            return Job(urgency, since, 0, begin(), loop.create_task(work(), context=context))
        job = Job(urgency, since, next(self._serials), begin(), loop.create_future())
        with self._changed:
            self._enqueue(job)
            self._changed.notify()
        return job

    def drop(self, job: Job[Any]) -> None:
        """Start no further step. The future is cancelled, unless a step that is under way completes the job."""
        if job.waits or (job.future.done() and not job.future.cancelled()):
            job.future.cancel()
            return
        with self._changed:
            job.dropped = True
            # Under steady load it would never reach the head of the queue, and would hold its question's audio.
            if job in self._queue:
                self._queue.remove(job)
                heapq.heapify(self._queue)
                job.future.cancel()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _enqueue(self, job: Job[Any]) -> None:
        if not self._oldest_first:
            job.since = time.monotonic()
        heapq.heappush(self._queue, job)

    def _work(self) -> None:
        unfinished: list[Job[Any]] | None = None
        function = None
        while batch := self._exchange(unfinished, function):
            function = batch[0].call and batch[0].call.function
            unfinished = [job for job, result in zip(batch, _results(batch), strict=True) if _advance(job, result)]
            del batch

    def _exchange(self, unfinished: list[Job[Any]] | None, function: object) -> list[Job[Any]]:
        """Hand back what is left of the last batch, which called `function`, and wait for the next."""
        with self._changed:
            if unfinished is not None:
                self._busy -= 1
                unfinished += self._held.pop(function, [])
                while unfinished:
                    if (job := unfinished.pop()).dropped:
                        _settle(job, job.future.cancel)
                    else:
                        self._enqueue(job)
            while not self._closed:
                if batch := self._take():
                    self._busy += 1
                    if (call := batch[0].call) and call.exclusive:
                        self._held[call.function] = []
                    if more := bool(self._queue) and self._queue[0].urgency < Urgency.AHEAD:
                        self._changed.notify()
                    ALONE.set(self._busy == 1 and not (more and len(self._threads) > 1))
                    return batch
                self._changed.wait()
            return []

    def _take(self) -> list[Job[Any]]:
        while self._queue and (self._queue[0].future.done() or self._hold(self._queue[0])):
            heapq.heappop(self._queue)
        # Work done ahead runs alone, so that it slows nothing and a worker is free when a question ends.
        if not self._queue or (self._queue[0].urgency is Urgency.AHEAD and self._busy):
            return []
        first = heapq.heappop(self._queue)
        if first.call is None or self._batch_size == 1:
            return [first]
        return self._gather(first, first.call)

    def _hold(self, job: Job[Any]) -> bool:
        if not job.call or job.call.function not in self._held:
            return False
        self._held[job.call.function].append(job)
        return True

    def _gather(self, first: Job[Any], call: Batched) -> list[Job[Any]]:
        """The batch for `first`; or, while that is not full, a queued job whose first step may bring it there."""
        size = min(self._batch_size, call.most or self._batch_size)
        nearest = [heapq.heappop(self._queue) for _ in range(min(len(self._queue), 2 * size))]
        alive = [job for job in nearest if job.urgency is first.urgency and not job.future.done()]
        batch = [first, *(job for job in alive if job.call and job.call.function == call.function)]
        behind = [job for job in alive if not job.begun]
        taken = behind[:1] if behind and len(batch) < size else batch[:size]
        for job in (first, *nearest):
            if job not in taken:
                heapq.heappush(self._queue, job)
        return taken


def _results(batch: list[Job[Any]]) -> list[Any]:
    """Each job's result or exception. A batch that raises runs again item by item, so only the culprit fails."""
    calls = [job.call for job in batch if job.call]
    if not calls:
        return [None]
    try:
        results = list(calls[0].function([call.item for call in calls]))
        if len(results) != len(calls):
            raise ValueError(f"an engine gave {len(results)} results for a batch of {len(calls)}")
        return results
    except Exception as error:
        return [error] if len(batch) == 1 else [_results([job])[0] for job in batch]


def _advance(job: Job[Any], result: Any) -> bool:
    """Run the job to its next `yield`, and say whether it has more to do."""
    job.begun = True
    try:
        job.call = job.remaining.throw(result) if isinstance(result, Exception) else job.remaining.send(result)
        return True
    except StopIteration as done:
        _settle(job, job.future.set_result, done.value)
    except BaseException as error:  # an engine's sys.exit must not cost a worker
        _settle(job, job.future.set_exception, error if isinstance(error, Exception) else RuntimeError(repr(error)))
    return False


def _settle(job: Job[Any], outcome: Callable[..., object], *value: Any) -> None:
    with suppress(RuntimeError):  # the loop has closed, so nobody waits
        job.future.get_loop().call_soon_threadsafe(lambda: job.future.done() or outcome(*value))
