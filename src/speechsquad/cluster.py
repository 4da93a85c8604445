"""What a sweep asks of Slurm, through Hydra's submitit launcher."""

import subprocess
from pathlib import Path

from omegaconf import DictConfig, open_dict, read_write

from speechsquad.tasks import TIMED_TASKS


def ask_for_resources(config: DictConfig, words: dict[str, str]) -> None:
    """One request serves all points, and Hydra composes it without what varies. `words` has that, by key."""
    launcher = config.hydra.launcher
    if "SlurmLauncher" not in launcher._target_:
        return
    tasks = words["task"].partition("=")[2].split(",") if "task" in words else [config.task._target_.rpartition(".")[2]]
    placed = [word for key, word in words.items() if key.startswith("placement")]
    with read_write(launcher), open_dict(launcher):
        if {*tasks} & {*TIMED_TASKS}:
            launcher.cpus_per_task = None  # all that the node has
            launcher.additional_parameters = {"exclusive": True, "mem": 0, **launcher.additional_parameters}
        if launcher.gpus_per_node is None and not launcher.gres and "cuda" in f"{placed} {config.placement}":
            launcher.gpus_per_node = 1


def clear_up(sweep_folder: Path, cancel: bool) -> None:
    """The pickled jobs hold the config, and so any key in it."""
    submitted = [*sweep_folder.glob(".submitit/*/*_submitted.pkl")]
    if cancel and submitted:
        subprocess.run(["scancel", *{path.name.partition("_")[0] for path in submitted}], capture_output=True)
    for path in sweep_folder.glob(".submitit/*/*.pkl"):
        path.unlink()
