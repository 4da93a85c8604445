"""Holds the service at a load while other clients vanish, stall and send nonsense.

    python benchmarks/soak.py --minutes 30 -- streams=46 data=squad

Words after `--` go to the well-behaved client. It fails if one of that client's questions does, or has a gap.
"""

import argparse
import asyncio
import itertools
import random
import sys
import time
from collections import Counter

import numpy as np
import psutil
from common import arguments, head, measure, row, service
from misbehaving import EXPECTED, Misbehaving

from speechsquad.data.squad import SAMPLE, read_squad
from speechsquad.tasks.parts.questions import speaker

IDLE_TIMEOUT_S, SECTIONS = 60, 6
FIGURES = ("all_questions", "all_failed", "gap_percent", "latency_p50_ms", "latency_p95_ms", "distinct_questions")
FIGURES += ("f1", "has_answer_f1", "wer", "valid")


def holdings(processes: list[psutil.Process]) -> tuple[float, ...]:
    return tuple(np.sum([(p.memory_info().rss / 1e6, p.num_threads(), p.num_fds()) for p in processes], axis=0))


async def soak(address: str, processes: list[psutil.Process], minutes: float, words: list[str]) -> bool:
    question = next(question for question in read_squad(SAMPLE) if question.answers)
    pcm = speaker("en_US-john-medium")(question.text).at(16_000).pcm16()
    clients = Misbehaving(address, question.passage, pcm, IDLE_TIMEOUT_S, random.Random(0))
    before, samples, calls = holdings(processes), [], []
    good = asyncio.create_task(
        asyncio.to_thread(measure, f"target={address}", f"load.duration_s={60 * minutes}", *words)
    )
    while not good.done() and processes[-1].cpu_percent() < 50:  # while the client prepares its audio
        await asyncio.sleep(1)
    began = time.monotonic()
    for kind in itertools.cycle(EXPECTED):
        if good.done() or time.monotonic() > began + 60 * minutes:
            break
        calls.append((kind, asyncio.create_task(getattr(clients, kind)())))
        samples.append(holdings(processes))
        await asyncio.sleep(1)
    figures, endings = await good, Counter([(kind, await call) for kind, call in calls])

    head(["Minutes", "Most MB", "Most threads", "Most file handles"])
    row("Before", *map(round, before))
    for number, part in enumerate(np.array_split(samples, SECTIONS)):
        row(f"{minutes * number / SECTIONS:g} to {minutes * (number + 1) / SECTIONS:g}", *map(round, part.max(0)))
    row("After", *map(round, holdings(processes)))
    head(["A client that", "Ending", "Calls"])
    for (kind, ended), count in endings.items():
        row(kind.replace("_", " "), ended, count)
    head(FIGURES)
    row(*map(figures.get, FIGURES))
    return not figures["all_failed"] and not figures["gap_percent"] and {*endings} <= {*EXPECTED.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--placement", default="single")
    args, words = arguments(parser, __doc__)
    with service(f"placement={args.placement}", f"service.idle_timeout_s={IDLE_TIMEOUT_S}") as (address, processes):
        sys.exit(not asyncio.run(soak(address, processes, args.minutes, words)))
