"""A sweep's runs as points, each with its repeats, and the differences between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speechsquad.errors import Problem
from speechsquad.metrics import Figures
from speechsquad.metrics.intervals import runs_interval
from speechsquad.metrics.paired import Difference, Items, between_runs, clip_items, paired, question_items
from speechsquad.records import (
    CLIPS,
    Classified,
    Reconstructed,
    Transcribed,
    read_records,
)
from speechsquad.results.answers import shared_figures
from speechsquad.results.clips import clip_figures
from speechsquad.results.folders import Run, Sweep

CONDITIONS = ("streams", "corpus", "load")  # points are compared under the same, where they differ in more than these
LATENCY = "latency_avg_ms"


def compare(sweep: Sweep, runs: Sequence[Run]) -> None:
    sweep.shared, sweep.domains = figures_in_common(runs)
    sweep.save()


def figures_in_common(runs: Sequence[Run]) -> tuple[dict[str, Figures], list[Figures]]:
    by_clips, domains = clip_figures(runs)
    return shared_figures(runs) | by_clips, domains


@dataclass
class Point:
    name: str
    runs: list[Run]  # its repeats
    shared: dict[str, Figures]

    @cached_property
    def counted(self) -> list[Run]:
        """The valid runs; or, where there are none, the invalid ones."""
        finished = [run for run in self.runs if run.summary()]
        return [run for run in finished if run.summary().get("valid", True)] or finished

    @cached_property
    def figures(self) -> Figures:
        """Means over the repeats. The interval of a time is then that of their spread."""
        rows = [run.summary() | self.shared.get(run.id, {}) for run in self.counted]
        figures = dict(rows[0]) if rows else {}
        for key, value in rows[0].items() if len(rows) > 1 else ():
            values = [row[key] for row in rows if key in row]
            if isinstance(value, float) and not key.endswith(("_ms_low", "_ms_high")):
                figures[key] = float(np.mean(values))  # type: ignore[arg-type]
        for key in [key for key in figures if key.startswith("latency") and key.endswith("_ms")] * (len(rows) > 1):
            figures |= runs_interval(key, np.array([row[key] for row in rows]))
        return figures

    @property
    def status(self) -> str:
        if self.counted:
            return "valid" if self.figures.get("valid", True) else "invalid"
        return {"RUNNING": "unfinished", "FINISHED": "no figures"}.get(status := self.runs[0].status, status.lower())

    @property
    def faults(self) -> list[str]:
        reasons = ((run, run.error or run.summary().get("invalid_reasons")) for run in self.runs)
        unfinished = [f"{run.name}: it never ended" for run in self.runs if run.status == "RUNNING"]
        return [f"{run.name}: {str(reason).splitlines()[0]}" for run, reason in reasons if reason] + unfinished

    @cached_property
    def items(self) -> list[dict[str, Items]]:
        """For each run that counts, what each question or clip adds to each figure."""
        return [_items(run) for run in self.counted]

    def words(self, conditions: bool) -> list[str]:
        return [word for word in self.runs[0].words_without("repeat") if word.startswith(CONDITIONS) == conditions]


def points_of(runs: Sequence[Run], shared: dict[str, Figures]) -> list[Point]:
    points: dict[str, Point] = {}
    for run in runs:
        name = run.name_without("repeat") or "defaults"
        points.setdefault(name, Point(name, [], shared)).runs.append(run)
    return [*points.values()]


def differences(points: Sequence[Point], baseline: str | None) -> Iterator[tuple[Point, Point, dict[str, Difference]]]:
    """Each valid point, its baseline, and how it differs. The baseline is the first point with the words given."""
    valid = [point for point in points if point.status == "valid"]
    first = next((point for point in valid if {*(baseline or "").split()} <= {*point.name.split()}), None)
    if baseline and not first:
        raise Problem(f"No valid point is {baseline}; they are {', '.join(point.name for point in valid)}")
    only_conditions = len({tuple(point.words(False)) for point in valid}) == 1
    for point in valid if first else ():
        assert first
        like = (p for p in valid if (p.words(False), p.words(True)) == (first.words(False), point.words(True)))
        base = first if only_conditions else next(like, None)
        if base and base is not point and (found := _differences(point, base)):
            yield point, base, found


def _differences(point: Point, base: Point) -> dict[str, Difference]:
    ours, theirs = point.items[0], base.items[0]
    found = {name: paired(ours[name], theirs[name]) for name in ours if name in theirs}
    if LATENCY in found and len(point.items) > 1 < len(base.items):
        found[LATENCY] = between_runs(*([items[LATENCY] for items in side.items] for side in (point, base)))
    return {name: difference for name, difference in found.items() if difference}


def _items(run: Run) -> dict[str, Items]:
    summary = run.summary()
    if run.outcomes:
        return question_items(run.outcomes)
    if (run.folder / CLIPS).exists():
        kind = Classified if "accuracy" in summary else Transcribed if "cer" in summary else Reconstructed
        return clip_items([*read_records(run.folder / CLIPS, kind)])
    return {}
