"""From a stage's settings and its place to its engine, and what a run records of that engine."""

import os
from collections.abc import Callable
from typing import Any

from speechsquad.components.devices import use_device
from speechsquad.config import STAGES, Config, Stage, bound
from speechsquad.errors import Problem
from speechsquad.hiding import hidden
from speechsquad.processes import usable_cores

SERVICE_SETTINGS = (*STAGES, "placement", "service", "ablate")
Description = dict[str, str]


def engine_loader(config: Config, stage: Stage) -> Callable[[], Any]:
    """Check the engine's settings, loading nothing yet. It must be able to do what its place asks."""
    place = config.placement.of(stage)
    asked = {"device": place.device != "cpu" and place.device, "precision": place.precision, "threads": place.threads}
    return bound(
        stage,
        getattr(config, stage),
        {name: (f"placement.{stage}.{name}", value) for name, value in asked.items() if value},
        device=place.device,
        threads=config.placement.threads or min(4, usable_cores()),
        workers=workers(config),
        timeout_s=config.timeout_s,
    )


def workers(config: Config) -> int:
    return config.placement.workers or usable_cores()


def check_engines(config: Config, stages: tuple[Stage, ...] = STAGES) -> None:
    """All that can be known before a model loads. Another interpreter checks its own engine when it starts."""
    for stage in stages:
        place = config.placement.of(stage)
        if place.cores and (absent := set(place.cores) - os.sched_getaffinity(0)):
            raise Problem(f"placement.{stage}.cores: this job may not use core {min(absent)}")
        if place.python and not os.access(place.python, os.X_OK):
            remedy = "`make environments` builds those of ESPnet and torchaudio"
            raise Problem(f"placement.{stage}.python: there is no interpreter at {place.python}; {remedy}")
        if not place.python:
            engine_loader(config, stage)
    for place in map(config.placement.of, stages):
        if place.device != "cpu" and not place.python:
            use_device(place.device)


def describe(engine: Any) -> Description:
    """In the engine's own words, and not the placement's."""
    name = "" if type(engine).__module__.startswith("speechsquad.") else type(engine).__name__
    return {
        "model": hidden(f"{name} {getattr(engine, 'version', '')}".strip()),
        "device": str(getattr(engine, "device", "not stated")),
        "precision": str(getattr(engine, "precision", "not stated")),
    } | (
        {"passage_help": "yes" if getattr(engine, "use_passage", False) else "no"} if hasattr(engine, "listen") else {}
    )
