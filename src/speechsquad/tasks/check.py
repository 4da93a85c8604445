"""Holds the chosen engines to the contract, each where its placement puts it."""

import asyncio
from contextlib import closing
from functools import cache
from typing import Any

from speechsquad.audio import Audio
from speechsquad.config import STAGES, Config, Stage
from speechsquad.errors import Problem
from speechsquad.results.folders import Run
from speechsquad.service.contract import Trial, faults
from speechsquad.service.engines import engine_loader, workers
from speechsquad.service.launching import service_processes
from speechsquad.service.scheduler import Scheduler
from speechsquad.tasks.parts.judging import heard
from speechsquad.tasks.parts.questions import speaker

VOICE = "en_US-john-medium"


def check(config: Config, run: Run, component: Stage | None, trained: bool) -> None:
    stages, failed = (component,) if component else STAGES, 0
    with service_processes(run.folder) as processes:
        placed = processes.set_apart(config, stages)
        for stage in stages:
            found = faults_of(stage, engine_loader(placed, stage)(), trained, workers(config))
            for name, fault in found.items():
                print(f"{stage} {name}: {f'FAILED: {fault}' if fault else 'ok'}", flush=True)
            failed += sum(map(bool, found.values()))
    if failed:
        raise Problem(f"{failed} check(s) failed")


def faults_of(stage: Stage, engine: Any, trained: bool, workers: int) -> dict[str, str | None]:
    with closing(Scheduler(workers, batch_size=8)) as scheduler:
        return asyncio.run(faults(stage, Trial(engine, scheduler, _say, heard), trained))


@cache
def _say(text: str) -> Audio:
    return speaker(VOICE)(text)
