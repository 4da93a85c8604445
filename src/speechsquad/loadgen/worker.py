"""One worker's run: which question comes next, whether it is measured, and when all is done.

All workers pass four points together. Each says `ready`, `warm` and `finished` when it gets there, and goes on when
it is told `go`, `measure` and `stop`.
"""

import asyncio
import io
import itertools
from collections.abc import Callable, Coroutine
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from speechsquad import wire
from speechsquad.files import digest, write_whole
from speechsquad.loadgen.asking import Asker
from speechsquad.loadgen.plan import Hopeless, Poisson, Share, SpokenQuestion
from speechsquad.loadgen.receiving import Receiver
from speechsquad.records import Record

COMMAND_AFTER = {"ready": "go", "warm": "measure", "finished": "stop"}

_passage_digest = cache(digest)


class Worker:
    def __init__(self, share: Share, say: Callable[[str], object], emit: Callable[[Record], object]) -> None:
        self.share, self._plan, self._say, self._emit = share, share.plan, say, emit
        self.told = {command: asyncio.Event() for command in COMMAND_AFTER.values()}
        self._fillers = itertools.cycle(self._plan.fillers)
        # Dealt out as the streams are, so that all workers finish together.
        deal = share.workers if isinstance(self._plan.arrivals, Poisson) else self._plan.arrivals.streams
        numbers = range(self._plan.questions) if self._plan.questions else itertools.count()
        self._numbers = (number for number in numbers if number % deal % share.workers == share.worker)
        self._next_number = next(self._numbers, None)
        self._closes_at_s: float | None = None
        self._open_measured = self._answered = self._failures_in_a_row = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._fault: BaseException | None = None
        self._reached: set[str] = set()
        self._unsaved: list[tuple[Path, list[np.ndarray]]] = []

    async def run(self, asker: Asker, arrivals: Callable[["Worker"], Coroutine[Any, Any, None]]) -> None:
        self.asker = asker
        self.reach("ready")
        await self.told["go"].wait()
        self.spawn(arrivals(self))
        await self.told["stop"].wait()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._fault:
            raise self._fault
        for path, pieces in self._unsaved:
            await asyncio.to_thread(_save, path, pieces)

    def reach(self, point: str) -> None:
        if point not in self._reached:
            self._reached.add(point)
            self._say(point)
            if self.share.workers == 1:  # no question is spent on waiting for the reply
                self.told[COMMAND_AFTER[point]].set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    @property
    def stopping(self) -> bool:
        return self.told["stop"].is_set()

    def take_number(self) -> int | None:
        """The number of the next measured question, or None while none is to be measured."""
        if not self.told["measure"].is_set() or self._next_number is None:
            return None
        if self._plan.duration_s:
            self._closes_at_s = self._closes_at_s or self.asker.now() + self._plan.duration_s
            if self.asker.now() > self._closes_at_s:
                self._next_number = None
                self._finish_if_done()
                return None
        number, self._next_number = self._next_number, next(self._numbers, None)
        self._open_measured += 1
        return number

    async def ask(
        self, number: int | None, on_sent: Callable[[], object] = lambda: None, queued_s: float = 0, late_s: float = 0
    ) -> None:
        clip = next(self._fillers) if number is None else self._plan.measured[number % len(self._plan.measured)]
        record = self._record(clip, number)
        record.queued_s = queued_s
        record.send_lag_ms += [round(1000 * late_s, 3)] if late_s else []
        kept = self._plan.answers_kept
        keeps = self.share.rank < len(self._plan.answer_folders) and (
            kept is None or (number is not None and number < kept)
        )
        receiver = Receiver(record, self._plan.server.answer_format, keeps)
        try:
            await self.asker.ask(clip, record, receiver, on_sent)
        except asyncio.CancelledError:
            if number is None:
                record.cancelled = True
                self._emit(record)
            raise
        self._emit(record)
        self._give_up_if_hopeless(record)
        if receiver.audio:
            path = self._plan.answer_folders[self.share.rank] / f"{number}.wav"
            if kept is None:
                await asyncio.to_thread(_save, path, receiver.audio)
            elif not record.error and (record.answer or "").strip():
                self._unsaved.append((path, receiver.audio))
        if number is not None:
            self._open_measured -= 1
            self._finish_if_done()

    def _record(self, clip: SpokenQuestion, number: int | None) -> Record:
        return Record(
            id=clip.id,
            passage=_passage_digest(clip.passage),
            question=clip.question,
            gold=clip.gold,
            audio_s=clip.seconds,
            trailing_silence_s=clip.trailing_silence_s,
            worker=self.share.worker,
            number=number,
        )

    def _finish_if_done(self) -> None:
        if self._next_number is None and not self._open_measured:
            self.reach("finished")

    def _give_up_if_hopeless(self, record: Record) -> None:
        if record.error is None:
            self._answered, self._failures_in_a_row = self._answered + 1, 0
            return
        self._failures_in_a_row += 1
        if not self._answered and record.error.startswith("TIMEOUT"):
            raise Hopeless(f"The server answered no question. {record.error}")
        if self._failures_in_a_row >= max(5, 2 * self._plan.expected_streams / self.share.workers):
            raise Hopeless(f"{self._failures_in_a_row} questions in a row failed, the last with {record.error}")

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (fault := task.exception()):
            self._fault = self._fault or fault
            self.told["stop"].set()


def _save(path: Path, pieces: list[np.ndarray]) -> None:
    from scipy.io import wavfile

    wavfile.write(buffer := io.BytesIO(), wire.ANSWER_RATE_HZ, np.concatenate(pieces))
    write_whole(path, buffer.getvalue())
