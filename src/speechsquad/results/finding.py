"""From what a user calls a sweep or a run to its folder and its runs."""

from pathlib import Path

from speechsquad.errors import Problem
from speechsquad.results.folders import RUN, SWEEP, Run, Sweep

OUTPUTS = Path("outputs")


def find_study(name: str | None) -> Path:
    """A folder; or the latest sweep in outputs/ of that name; or, with none, the latest there that measured."""
    for folder in (Path(name).expanduser(), OUTPUTS / name) if name else ():
        if (folder / SWEEP).exists() or (folder / RUN).exists():
            return folder.absolute()
    sweeps = [Sweep.open(path.parent) for path in OUTPUTS.glob(f"*/{SWEEP}")]
    found: list[Sweep | Run] = [sweep for sweep in sweeps if not name or f"sweep={name}" in sweep.name.split()]
    if not name and not found:
        found = [run for path in OUTPUTS.glob(f"*/{RUN}") if (run := Run.open(path.parent)).measures]
    if not found:
        wanted = f"{name} is no folder of results, and no sweep has that name" if name else "There are no results"
        raise Problem(f"{wanted} in {OUTPUTS.absolute()}")
    return max(found, key=lambda stored: stored.started).folder.absolute()


def runs_in(folder: Path) -> list[Run]:
    return Sweep.open(folder).runs() if (folder / SWEEP).exists() else [Run.open(folder)]
