"""When the next question is due."""

import asyncio
import itertools
import random
import statistics
from collections.abc import Iterator

from speechsquad.loadgen.plan import Closed, OnePass, Poisson
from speechsquad.loadgen.turnstile import Turnstile
from speechsquad.loadgen.worker import Worker


async def arrive(worker: Worker) -> None:
    match arrivals := worker.share.plan.arrivals:
        case Closed():
            _closed(worker, arrivals)
        case Poisson():
            await _poisson(worker, arrivals)
        case OnePass():
            await _one_pass(worker, arrivals)


def poisson_times(rate: float, seed: int) -> Iterator[float]:
    draws = random.Random(seed)
    return itertools.accumulate(draws.expovariate(rate) for _ in itertools.count())


def _closed(worker: Worker, arrivals: Closed) -> None:
    """Measuring begins once every stream has had an answer: by then the server's queue has its full length."""
    began, spread_s, cold = worker.asker.now(), _question_s(worker), len(worker.share.streams)
    turnstile = Turnstile(worker.asker.own_delay_s, spread_s / cold)

    async def stream(index: int) -> None:
        nonlocal cold
        await worker.asker.until(began + spread_s * index / arrivals.streams)
        await turnstile.wait()
        await worker.ask(None)
        if not (cold := cold - 1):
            worker.reach("warm")
        while not worker.stopping:
            await turnstile.wait()
            await worker.ask(worker.take_number())

    for index in worker.share.streams:
        worker.spawn(stream(index))


async def _poisson(worker: Worker, arrivals: Poisson) -> None:
    """All workers draw the same arrivals, and each takes its turn. Those that wait for a stream take no memory."""
    share, asker = worker.share, worker.asker
    began, free = asker.now(), asyncio.Semaphore(len(share.streams))
    asyncio.get_running_loop().call_later(2 * _question_s(worker), worker.reach, "warm")
    blocked_until = 0.0
    for time_s in itertools.islice(poisson_times(arrivals.rate, arrivals.seed), share.worker, None, share.workers):
        await asker.until(due := began + time_s)
        full = free.locked()
        await free.acquire()
        blocked_until = asker.now() if full else blocked_until
        queued_s, late_s = max(0, blocked_until - due), asker.now() - max(due, blocked_until)
        asking = worker.spawn(worker.ask(worker.take_number(), queued_s=queued_s, late_s=late_s))
        asking.add_done_callback(lambda _: free.release())


async def _one_pass(worker: Worker, arrivals: OnePass) -> None:
    worker.reach("warm")
    await worker.told["measure"].wait()
    began = worker.asker.now()

    async def stream(index: int) -> None:
        await worker.asker.until(began + index * arrivals.offset_s)
        while (number := worker.take_number()) is not None:
            free = asyncio.Event()
            asking = worker.spawn(worker.ask(number) if arrivals.wait_for_answer else worker.ask(number, free.set))
            asking.add_done_callback(lambda _, free=free: free.set())  # type: ignore[misc]
            await free.wait()

    for index in worker.share.streams:
        worker.spawn(stream(index))


def _question_s(worker: Worker) -> float:
    return statistics.fmean(clip.seconds for clip in worker.share.plan.fillers)
