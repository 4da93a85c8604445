import asyncio
import threading

import pytest

from speechsquad.components.work import ALONE, Batched
from speechsquad.service.scheduler import Scheduler, Urgency
from tests.support import wait_until


def held_then_released(jobs, **settings):
    """Queue (work, urgency, since) behind a busy worker, free it, and give each result or exception."""

    async def main():
        scheduler, gate = Scheduler(1, **{"batch_size": 4} | settings), threading.Event()
        scheduler.submit(gate.wait, Urgency.PLAYING, 0)
        futures = [scheduler.submit(*job).future for job in jobs]
        gate.set()
        try:
            return await asyncio.gather(*futures, return_exceptions=True)
        finally:
            scheduler.close()

    return asyncio.run(main())


def two_steps(order, name):
    def work():
        order.append(name)
        yield
        order.append(name)

    return work


@pytest.mark.parametrize(("oldest_first", "expected"), [(True, "ppoonnaa"), (False, "ppnonoaa")])
def test_a_playing_answer_then_the_oldest_question_then_work_ahead(oldest_first, expected):
    order = []
    kinds = [("a", Urgency.AHEAD, 0), ("n", Urgency.WAITING, 2), ("o", Urgency.WAITING, 1), ("p", Urgency.PLAYING, 3)]
    held_then_released([(two_steps(order, name), *rest) for name, *rest in kinds], oldest_first=oldest_first)
    assert "".join(order) == expected


def test_items_share_calls_and_only_the_one_that_raises_fails():
    sizes = []

    def invert(items):
        sizes.append(len(items))
        return [1 / item for item in items]

    def work(item):
        return (yield Batched(invert, item))

    results = held_then_released([(lambda i=i: work(i), Urgency.WAITING, i) for i in range(8)])
    assert isinstance(results[0], ZeroDivisionError)
    assert results[1:] == [1 / i for i in range(1, 8)]
    assert sizes == [4, 1, 1, 1, 1, 4]


def test_a_call_is_no_larger_than_its_function_takes():
    def work():
        return (yield Batched(sizes, None, most=3))

    def sizes(items):
        return [len(items)] * len(items)

    assert held_then_released([(work, Urgency.WAITING, i) for i in range(7)]) == [3] * 6 + [1]


def test_a_batch_that_is_not_full_waits_for_only_the_first_step_of_a_later_job():
    order = []

    def batched():
        yield Batched(list, None)
        order.append("b")

    held_then_released([(batched, Urgency.WAITING, 0), (two_steps(order, "l"), Urgency.WAITING, 1)])
    assert "".join(order) == "lbl"


def test_a_step_is_told_whether_another_core_is_at_work():
    async def main():
        scheduler, gate, began = Scheduler(2, 1), threading.Event(), threading.Event()
        alone = await scheduler.submit(ALONE.get, Urgency.AHEAD, 0).future
        scheduler.submit(lambda: began.set() or gate.wait(), Urgency.WAITING, 0)
        began.wait()
        beside = await scheduler.submit(ALONE.get, Urgency.WAITING, 1).future
        gate.set()
        scheduler.close()
        return alone, beside

    assert asyncio.run(main()) == (True, False)


def test_an_engine_that_exits_costs_only_its_question():
    def leave():
        raise SystemExit(1)

    failed, fine = held_then_released([(leave, Urgency.WAITING, 0), (lambda: 7, Urgency.WAITING, 1)])
    assert isinstance(failed, RuntimeError) and fine == 7


def test_work_ahead_waits_for_idle_cores_and_a_dropped_job_takes_no_further_step():
    async def main():
        scheduler, gate, began, order = Scheduler(2, 1), threading.Event(), threading.Event(), []

        def slow():
            began.set()
            gate.wait()
            yield
            order.append("dropped")

        real = scheduler.submit(slow, Urgency.WAITING, 0)
        began.wait()
        ahead = scheduler.submit(lambda: order.append("ahead"), Urgency.AHEAD, 0)
        await asyncio.sleep(0.1)
        assert order == []
        scheduler.drop(real)
        gate.set()
        await ahead.future
        scheduler.close()
        assert order == ["ahead"] and real.future.cancelled()

    asyncio.run(main())


def test_items_gather_while_an_exclusive_call_is_under_way():
    async def main():
        scheduler, gate, sizes = Scheduler(4, 8), threading.Event(), []

        def device(items):
            sizes.append(len(items))
            gate.wait()
            return items

        def work(item):
            return (yield Batched(device, item, exclusive=True))

        futures = []
        for item in range(6):
            futures.append(scheduler.submit(lambda item=item: work(item), Urgency.WAITING, item).future)
            wait_until(lambda item=item: sizes and len(scheduler._held[device]) == item, 20)
        gate.set()
        assert await asyncio.gather(*futures) == list(range(6)) and sizes == [1, 5]
        scheduler.close()

    asyncio.run(main())
