"""The machine, libraries and models behind a run."""

import json
import platform
from pathlib import Path
from typing import Any

import cpuinfo
import psutil

from speechsquad.files import built_once, cache_folder, digest, write_json
from speechsquad.metrics import Figures
from speechsquad.processes import libraries, usable_cores
from speechsquad.results.folders import ENVIRONMENT


def write_environment(
    folder: Path,
    stages: dict[str, dict[str, str]],
    stage_libraries: dict[str, dict[str, str]] | None = None,
    server: str = "this machine",
) -> Figures:
    """The result is what a summary says of the stages, so that no comparison hides it."""
    cpu = _cpu()
    machine = {
        "cpu": cpu.get("brand_raw"),
        "cpu_flags": " ".join(cpu.get("flags", [])),
        "usable_cores": usable_cores(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
        "system": platform.platform(),
        "python": platform.python_version(),
    }
    models = {stage: described["model"] for stage, described in stages.items()}
    environment = {"server": server, "machine": machine, "models": models, "stages": stages, "libraries": libraries()}
    write_json(folder / ENVIRONMENT, environment | {"stage_libraries": stage_libraries or {}})
    labels: Figures = {f"{stage}_device": described["device"] for stage, described in stages.items()}
    return labels | {"passage_help": stages["asr"]["passage_help"]} if "asr" in stages else labels


def _cpu() -> dict[str, Any]:
    """Finding out takes a second, so it is done once each time that a machine starts."""
    kept = cache_folder() / "machines" / digest(platform.node(), psutil.boot_time())
    built_once(kept, lambda new: write_json(new / "cpu.json", cpuinfo.get_cpu_info()))
    return json.loads((kept / "cpu.json").read_bytes())
