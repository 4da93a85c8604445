"""The entry point: Hydra composes each point's config, and the runner does the rest."""

import os
import re
import signal
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Any, ClassVar, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from speechsquad import cluster, overrides
from speechsquad.errors import Problem, cause, missing
from speechsquad.hiding import hidden, without_secrets
from speechsquad.loadgen import mpi

PLUGIN_EXTRAS = {"submitit": "slurm", "joblib": "parallel", "optuna": "tune"}


def main() -> None:
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # a terminal may not show every name
    sys.argv[1:] = overrides.fit(sys.argv[1:])
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, so that the message is ours to word
    status: int | str = 1
    whole = False
    try:
        mpi.join()
        if keys := overrides.varying([word for word in sys.argv if word.startswith(("sweep=", "runner=", "repeats="))]):
            raise Problem(f"{keys[0]}= takes one name or number: Hydra would ignore several")
        hydra.main(str(Path(__file__).with_name("conf")), "config", version_base="1.3")(_point)()
        status, whole = 0, True
    except KeyboardInterrupt:
        status = 130
    except Exception as error:
        if not isinstance(error, HydraException | OmegaConfBaseException | Problem | OSError) and not SweepStart.folder:
            raise
        status = f"Error: {hidden(_one_line(error))}"
    finally:
        # Hydra's own hook for a sweep's end does not fire after a failure.
        if SweepStart.folder:
            from speechsquad.results.folders import Sweep
            from speechsquad.runner import finish_sweep

            cluster.clear_up(SweepStart.folder, cancel=not whole)
            if not finish_sweep(Sweep.open(SweepStart.folder), whole):
                status = status or 1
    sys.exit(status)


class SweepStart(Callback):
    folder: ClassVar[Path | None] = None  # set only in the process that runs the sweep

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        from speechsquad.results.folders import Sweep

        typed = list(config.hydra.overrides.task)
        grid = [f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()]
        words = {overrides.key_of(word): word for word in grid + typed}
        sweep = Sweep(
            folder=Path(config.hydra.sweep.dir).absolute(),
            name=hidden(overrides.name_of(typed)) or "sweep",
            experiment=str(config.experiment),
            axes=[axis for axis in overrides.varying([*words.values()]) if axis != "repeat" or config.repeats != 1],
            uncut=overrides.alike_when_cut([*words.values()]),
        )
        sweep.begin()
        SweepStart.folder = sweep.folder
        cluster.ask_for_resources(config, words)


def _point(composed: DictConfig) -> list[float] | None:
    """The result is what a sweeper optimizes."""
    # Imported here, so that --help does not wait for them.
    from speechsquad import runner
    from speechsquad.config import STAGES
    from speechsquad.results.folders import CONFIG, Run, Sweep, flattened

    job = HydraConfig.get()
    sweep = Sweep.open(Path(job.sweep.dir).absolute()) if job.mode == RunMode.MULTIRUN else None
    if sweep:  # Hydra's copy of the config would show a key that stands in a YAML file
        (sweep.folder / "multirun.yaml").unlink(missing_ok=True)
    words = list(job.overrides.task)
    named = [word for word in words if sweep and overrides.key_of(word) in (*sweep.axes, *STAGES, "codec")]
    name = overrides.name_of(named or [word for word in words if word != "repeat=0"], sweep.uncut if sweep else ())
    run = Run(
        folder=Path(job.runtime.output_dir),
        name=hidden(name) or "defaults",
        experiment=sweep.experiment if sweep else str(composed.experiment),
        sweep_id=sweep.id if sweep else None,
        number=job.job.num if sweep else 0,
        typed=[*map(overrides.key_of, words)],
        params={group: choice for group, choice in job.runtime.choices.items() if choice and "/" not in group},
    )
    run.begin()
    if sweep:
        print(f"Point {job.job.num + 1}: {run.name}", file=sys.stderr, flush=True)

    def resolve() -> dict[str, Any]:
        values = _resolved(composed)
        OmegaConf.save(shown := without_secrets(values), run.folder / CONFIG)
        run.params |= flattened(shown)
        return values

    if not runner.run_point(resolve, run, sweep, at_home=bool(SweepStart.folder or not sweep)) and not sweep:
        sys.exit(1)
    figures, wanted = run.summary(), composed.objectives or ()
    return [float(figures[key]) for key in wanted] if figures.get("valid") and {*wanted} <= {*figures} else None


def _resolved(composed: DictConfig) -> dict[str, Any]:
    try:
        return cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise Problem(f"{error.full_key} must be set") from error
    except OmegaConfBaseException as error:
        raise Problem(_one_line(error)) from error


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return cause(error)
    if plugin := re.search(r"hydra/(?:launcher|sweeper)/(submitit|joblib|optuna)", str(error).partition("\n")[0]):
        return str(missing(f"Hydra's {plugin[1]} plugin", PLUGIN_EXTRAS[plugin[1]]))
    if unknown := re.match(r"Could not override ('.*?')", str(error)):
        return f"{unknown[1]} is not a setting of the choices given; add --help to list those that are"
    if str(error).startswith("Ambiguous value"):
        return f"{str(error).splitlines()[0]}: add -m to sweep over the values, or quote a value that has a comma"
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, choice = error.missing_cfg_file.rpartition("/")
        return f"there is no {group}={choice}; the choices are {', '.join(error.options)}, and --config-dir adds yours"
    line = (str(error).strip() or cause(error)).splitlines()[0].rstrip(".")
    return line + "; see --help" * isinstance(error, HydraException)
