"""A run's folder and a sweep's. They hold everything: MLflow and the tables are made from them."""

import json
import re
import time
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from speechsquad.errors import Problem, cause
from speechsquad.files import write_json, write_whole
from speechsquad.hiding import hidden
from speechsquad.metrics import Figures
from speechsquad.records import (
    CLIPS,
    CURVES,
    FORMAT,
    RECORDS,
    USAGE,
    Comparison,
    Outcome,
    Record,
    first_of_each,
    read_records,
)

SUMMARY, PREDICTIONS, SUBSET = "summary.json", "predictions.json", "squad_subset.json"
CONFIG, ENVIRONMENT, SERVICE_LOGS, ERROR = "config.yaml", "environment.json", "service*.log", "error.txt"
RUN, SWEEP, PROBES, SCORES, PAIRS = "run.json", "sweep.json", "probes", "scores.csv", "pairs"
ANSWERS, LOST, RATINGS, REPORT = "answers", "lost", "ratings", "report.html"
RUN_FILES = (
    *(RUN, SUMMARY, CONFIG, ENVIRONMENT, SERVICE_LOGS, ERROR),
    *(RECORDS, USAGE, PREDICTIONS, SUBSET, LOST, RATINGS),
    *(CLIPS, CURVES, SCORES, PAIRS),
)
# These steer a sweep, and bear on no result.
STEERING = ("experiment", "runner", "repeats", "resume", "stop_above_ms", "objectives")


class _Stored(BaseModel):
    folder: Path = Field(exclude=True)
    format: int = FORMAT
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    name: str
    experiment: str
    started: float = Field(default_factory=time.time)  # Unix time
    mlflow_run_id: str | None = None

    @classmethod
    def _read(cls, path: Path) -> Self:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise Problem(f"{path} has format {stored['format']}, which needs a newer speechsquad")
        return cls(folder=path.parent, **stored)

    def move_aside(self, paths: list[Path]) -> None:
        """When its folder is used again, it is neither lost nor taken for the new one."""
        aside = self.folder / f"earlier-{self.id[:8]}"
        aside.mkdir(exist_ok=True)
        for path in paths:
            path.rename(aside / path.name)


class Run(_Stored):
    params: dict[str, str]
    typed: list[str] = []  # the keys on the command line
    sweep_id: str | None = None
    number: int = 0  # its place in the sweep
    fingerprint: str | None = None  # of its config, its data and our version
    resumed_from: str | None = None  # the folder that its results were copied from
    parent_id: str | None = None  # of the search that this run is a probe of
    status: Literal["RUNNING", "FINISHED", "FAILED", "KILLED", "SKIPPED"] = "RUNNING"
    error: str | None = None
    ended: float | None = None
    measures: bool = False  # whether its task yields figures

    @classmethod
    def open(cls, folder: Path) -> "Run":
        return cls._read(folder / RUN)

    def begin(self) -> None:
        if (self.folder / RUN).exists():
            Run.open(self.folder).move_aside(
                [*self.files(), *(path for name in (PROBES, ANSWERS, "report.*") for path in self.folder.glob(name))]
            )
        self.save()

    def depends_on(self, *keys: str) -> None:
        """Declare a measurement, and the settings or groups that bear on it. The others are not logged as params."""

        def bears(key: str) -> bool:
            pairs = ((f"{key}.", f"{other}.") for other in ("task", "seed", "sweep", "repeat", *keys))
            return any(a.startswith(b) or b.startswith(a) for a, b in pairs)

        for key in self.typed:
            if not bears(key) and key not in STEERING:
                raise Problem(f"{key} would label this result but not change it. It depends on: {', '.join(keys)}")
        self.measures = True
        self.params = {key: value for key, value in self.params.items() if bears(key)}
        self.save()

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Note how the block ends, and let its exception pass."""
        try:
            yield
            self.status = "SKIPPED" if self.status == "SKIPPED" else "FINISHED"
        except Exception as error:
            self.status, self.error = "FAILED", cause(error)
            write_whole(
                self.folder / ERROR, hidden("".join(traceback.format_exception(error))).encode(errors="replace")
            )
            raise
        except KeyboardInterrupt:
            self.status, self.error = "KILLED", "interrupted"
            raise
        finally:
            self.ended = self.ended or time.time()
            self.save()

    def words_without(self, *keys: str) -> list[str]:
        """Those of its name, less the settings or groups `keys`."""
        return [word for word in re.split(r" (?=\S+=)", self.name) if re.split("[.=]", word)[0] not in keys]

    def name_without(self, *keys: str) -> str:
        return " ".join(self.words_without(*keys))

    def write_summary(self, figures: Figures) -> None:
        write_json(self.folder / SUMMARY, figures)
        self.measures = True

    def begin_probe(self, streams: int) -> "Run":
        probe = Run(
            folder=self.folder / PROBES / str(streams),
            name=f"streams={streams}",
            experiment=self.experiment,
            params=self.params | {"streams": str(streams)},
            parent_id=self.id,
        )
        probe.begin()
        return probe

    def probes(self) -> list["Run"]:
        found = (Run.open(path.parent) for path in self.folder.glob(f"{PROBES}/*/{RUN}"))
        return sorted((run for run in found if run.parent_id == self.id), key=lambda run: int(run.folder.name))

    def series(self, name: str) -> list[dict[str, float]]:
        """A last line that a crash cut short is left out."""
        path = self.folder / name
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Of a finished run's distinct questions, if it asked any."""
        summary, path = self.summary(), self.folder / RECORDS
        kind = Record if "latency_avg_ms" in summary else Comparison if "typed_f1" in summary else Outcome
        return first_of_each(read_records(path, kind)) if summary and path.exists() else []

    def save(self) -> None:
        write_json(self.folder / RUN, self.model_dump())

    def files(self) -> list[Path]:
        return [path for pattern in RUN_FILES for path in sorted(self.folder.glob(pattern))]

    def summary(self) -> Figures:
        return json.loads((self.folder / SUMMARY).read_bytes()) if self.status == "FINISHED" and self.measures else {}


class Sweep(_Stored):
    axes: list[str]  # the keys that vary
    uncut: list[str] = []  # those whose paths stand whole in the points' names
    shared: dict[str, Figures] = {}  # by run id: its scores on the questions that all finished points asked
    domains: list[Figures] = []  # reconstruction scores, over the corpora of each domain

    @classmethod
    def open(cls, folder: Path) -> "Sweep":
        return cls._read(folder / SWEEP)

    def begin(self) -> None:
        if (self.folder / SWEEP).exists():
            earlier = Sweep.open(self.folder)
            points = {self.folder / run.folder.relative_to(self.folder).parts[0] for run in earlier.runs()}
            earlier.move_aside([self.folder / SWEEP, *points, *self.folder.glob("report.*")])
        self.save()

    def save(self) -> None:
        write_json(self.folder / SWEEP, self.model_dump())

    def runs(self) -> list[Run]:
        found = (Run.open(path.parent) for path in self.folder.glob(f"*/**/{RUN}"))
        return sorted((run for run in found if run.sweep_id == self.id), key=lambda run: (run.number, run.started))


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        elif value is not None:
            flat[f"{prefix}{key}"] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return flat
