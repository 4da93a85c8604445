"""Knows a point by its resolved config, its data and our version, and finds it among those that have finished."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from speechsquad.config import Config
from speechsquad.errors import Problem
from speechsquad.files import digest, file_digest, source_files
from speechsquad.metrics import Figures
from speechsquad.results.folders import ANSWERS, RUN, Run

NO_BEARING = {"resume", "repeats", "experiment", "objectives", "stop_above_ms"}


def fingerprint(config: Config) -> str:
    values = config.model_dump(mode="json", exclude=NO_BEARING)
    named = [Path(value).expanduser() for value in _texts(values) if os.path.exists(os.path.expanduser(value))]  # noqa: PTH110, PTH111
    named += (path for text in _texts(values, "_target_") for path in source_files(text))
    stamps = [(path, stat.st_size, stat.st_mtime_ns) for path in _files(config, named) for stat in [path.stat()]]
    return digest(_version(), values, sorted(stamps))


def take_over(run: Run, near: Path) -> bool:
    """Copy in the results of the same point, from the folder `near` or one beside it, if it finished there."""
    for earlier in _finished(near, near.parent).get(run.fingerprint, []):
        for path in (*earlier.files(), *earlier.folder.glob(ANSWERS), *earlier.folder.glob("probes")):
            if path.name != RUN:
                (shutil.copytree if path.is_dir() else shutil.copyfile)(path, run.folder / path.name)
        own = run.model_dump(include={"name", "number", "experiment", "sweep_id"})
        for name, value in (earlier.model_dump() | own | {"resumed_from": str(earlier.folder)}).items():
            setattr(run, name, value)
        return True
    return False


@cache
def _finished(near: Path, beside: Path) -> dict[str | None, list[Run]]:
    """By fingerprint, the latest first."""
    found: dict[str | None, list[Run]] = {}
    for path in {*near.rglob(RUN), *beside.glob(f"*/{RUN}"), *beside.glob(f"*/*/{RUN}")}:
        with suppress(Problem, ValueError, KeyError, TypeError, OSError):  # another program's file, or a newer format
            if (run := Run.open(path.parent)).fingerprint and _is_whole(run.summary()):
                found.setdefault(run.fingerprint, []).append(run)
    return {key: sorted(runs, key=lambda run: -run.started) for key, runs in found.items()}


def _is_whole(figures: Figures) -> bool:
    """A run that lost a process of its own lacks part of its questions or clips."""
    return bool(figures) and not figures.get("lost_workers") and not ("clips" in figures and figures["failed"])


@cache
def _version() -> str:
    """Of the code itself, so that an edit counts too."""
    return digest([file_digest(path) for path in sorted(Path(__file__).parent.rglob("*.py"))])


def _texts(values: Any, under: str | None = None, key: object = None) -> Iterator[str]:
    if isinstance(values, dict | list):
        for name, value in values.items() if isinstance(values, dict) else enumerate(values):
            yield from _texts(value, under, name)
    elif isinstance(values, str) and under in (None, key):
        yield values


def _files(config: Config, named: list[Path]) -> set[Path]:
    """Those that the config names, those in folders that it names, and the audio that its lists name."""
    from speechsquad.data.corpus import listed_files
    from speechsquad.data.manifest import manifest_of, read_manifest

    listed: list[Path] = []
    with suppress(Problem):  # the task reports it
        if manifest := manifest_of(config.data):
            listed += (recording.path for recording in read_manifest(manifest).values())
        if config.corpus and config.corpus.path:
            listed += listed_files(config.corpus)
            named = [path for path in named if path != config.corpus.path or path.is_file()]
    return {
        file for path in named + listed for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()
    }
