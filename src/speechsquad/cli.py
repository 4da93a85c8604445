"""The entry point: Hydra composes each point's config, and the runner does the rest."""

import os
import re
import signal
import sys
from pathlib import Path
from typing import Any, ClassVar, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from speechsquad import overrides
from speechsquad.errors import Problem
from speechsquad.loadgen import mpi


def main() -> None:
    sys.argv[1:] = overrides.fit(sys.argv[1:])
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, so that the message is ours to word
    status: int | str = 1
    whole = False
    try:
        mpi.join()
        if "sweep" in overrides.varying([word for word in sys.argv[1:] if word.startswith("sweep=")]):
            raise Problem("sweep= takes one name: Hydra would ignore the grids of several")
        hydra.main(str(Path(__file__).with_name("conf")), "config", version_base="1.3")(_point)()
        status, whole = 0, True
    except KeyboardInterrupt:
        status = 130
    except (HydraException, OmegaConfBaseException, Problem, OSError) as error:
        status = f"Error: {_one_line(error)}"
    finally:
        # Hydra's own hook for a sweep's end does not fire after a failure.
        if SweepStart.folder:
            from speechsquad.results.folders import Sweep
            from speechsquad.runner import finish_sweep

            if not finish_sweep(Sweep.open(SweepStart.folder), whole):
                status = status or 1
    sys.exit(status)


class SweepStart(Callback):
    folder: ClassVar[Path | None] = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        from speechsquad.results.folders import Sweep

        typed = list(config.hydra.overrides.task)
        grid = [f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()]
        sweep = Sweep(
            folder=Path(config.hydra.sweep.dir).absolute(),
            name=overrides.name_of(typed) or "sweep",
            experiment=str(config.experiment),
            axes=overrides.varying(grid + typed),
        )
        sweep.begin()
        SweepStart.folder = sweep.folder


def _point(composed: DictConfig) -> None:
    # Imported here, so that --help does not wait for them.
    from speechsquad import runner
    from speechsquad.config import STAGES
    from speechsquad.results.folders import CONFIG, Run, Sweep, flattened

    job = HydraConfig.get()
    sweep = Sweep.open(Path(job.sweep.dir).absolute()) if job.mode == RunMode.MULTIRUN else None
    words = list(job.overrides.task)
    named = [word for word in words if sweep and overrides.key_of(word) in (*sweep.axes, *STAGES, "codec")]
    run = Run(
        folder=Path(job.runtime.output_dir),
        name=overrides.name_of(named or words) or "defaults",
        experiment=sweep.experiment if sweep else str(composed.experiment),
        sweep_id=sweep.id if sweep else None,
        typed=[*map(overrides.key_of, words)],
        params={group: choice for group, choice in job.runtime.choices.items() if choice and "/" not in group},
    )
    run.begin()
    if sweep:
        print(f"Point {job.job.num + 1}: {run.name}", file=sys.stderr, flush=True)

    def resolve() -> dict[str, Any]:
        values = _resolved(composed)
        OmegaConf.save(composed, run.folder / CONFIG, resolve=True)
        run.params |= flattened(values)
        return values

    if not runner.run_point(resolve, run, sweep) and not sweep:
        sys.exit(1)


def _resolved(composed: DictConfig) -> dict[str, Any]:
    try:
        return cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise Problem(f"{error.full_key} must be set") from error
    except OmegaConfBaseException as error:
        raise Problem(_one_line(error)) from error


def _one_line(error: Exception) -> str:
    if unknown := re.match(r"Could not override ('.*?')", str(error)):
        return f"{unknown[1]} is not a setting of the choices given; add --help to list those that are"
    if str(error).startswith("Ambiguous value"):
        return f"{str(error).splitlines()[0]}: add -m to sweep over the values, or quote a value that has a comma"
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, choice = error.missing_cfg_file.rpartition("/")
        return f"there is no {group}={choice}; the choices are {', '.join(error.options)}"
    return str(error).strip().splitlines()[0].rstrip(".") + (
        "; see --help" if isinstance(error, HydraException) else ""
    )
