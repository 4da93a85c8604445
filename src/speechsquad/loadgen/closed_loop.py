"""The closed loop: each stream asks its next question when its answer has arrived whole."""

import asyncio
import itertools
import mmap
import statistics
from collections.abc import Callable

import grpc

from speechsquad.errors import Problem
from speechsquad.files import digest
from speechsquad.loadgen.asking import Asker
from speechsquad.loadgen.plan import Clip, Plan
from speechsquad.records import Record

CONNECT_TIMEOUT_S = 10
CHANNEL_OPTIONS = [("grpc.max_receive_message_length", 64 << 20), ("grpc.enable_retries", 0)]


async def run_closed_loop(plan: Plan, emit: Callable[[Record], object]) -> None:
    audio = mmap.mmap(plan.audio_fd, 0, access=mmap.ACCESS_READ)
    async with grpc.aio.insecure_channel(plan.target, CHANNEL_OPTIONS) as channel:
        wait_s = min(CONNECT_TIMEOUT_S, plan.load.timeout_s)
        try:
            await asyncio.wait_for(channel.channel_ready(), wait_s)
        except TimeoutError as error:
            raise Problem(f"No gRPC server answered at {plan.target} within {wait_s:g} s") from error
        await _ClosedLoop(plan, Asker(channel, audio, plan.load), emit).run()


class _ClosedLoop:
    def __init__(self, plan: Plan, asker: Asker, emit: Callable[[Record], object]) -> None:
        self._plan, self._asker, self._emit = plan, asker, emit
        self._fillers = itertools.cycle(plan.fillers)
        self._numbers = iter(range(plan.load.questions))
        self._cold, self._unfinished = plan.load.streams, plan.load.questions
        self._answered = self._failures_in_a_row = 0

    async def run(self) -> None:
        streams, spread_s = self._plan.load.streams, statistics.fmean(clip.seconds for clip in self._plan.fillers)
        tasks = [asyncio.create_task(self._stream(spread_s * index / streams)) for index in range(streams)]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for task in done:
            task.result()

    async def _stream(self, delay_s: float) -> None:
        await asyncio.sleep(delay_s)
        await self._ask(next(self._fillers), None)
        self._cold -= 1
        while self._unfinished:
            # Measuring begins once every stream has had an answer: by then the server's queue has its full length.
            if self._cold or (number := next(self._numbers, None)) is None:
                await self._ask(next(self._fillers), None)
            else:
                await self._ask(self._plan.measured[number % len(self._plan.measured)], number)
                self._unfinished -= 1

    async def _ask(self, clip: Clip, number: int | None) -> None:
        record = Record(
            id=clip.id,
            passage=digest(clip.passage),
            question=clip.question,
            gold=clip.gold,
            audio_s=clip.seconds,
            trailing_silence_s=clip.trailing_silence_s,
            number=number,
        )
        try:
            await self._asker.ask(clip, record)
        except asyncio.CancelledError:
            if number is None:
                record.cancelled = True
                self._emit(record)
            raise
        self._emit(record)
        self._give_up_if_hopeless(record)

    def _give_up_if_hopeless(self, record: Record) -> None:
        if record.error is None:
            self._answered, self._failures_in_a_row = self._answered + 1, 0
            return
        self._failures_in_a_row += 1
        if not self._answered and record.error.startswith("TIMEOUT"):
            raise Problem(f"The server answered no question. {record.error}")
        if self._failures_in_a_row >= max(5, 2 * self._plan.load.streams):
            raise Problem(f"{self._failures_in_a_row} questions in a row failed, the last with {record.error}")
