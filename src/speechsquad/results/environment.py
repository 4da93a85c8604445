"""The machine, libraries and models behind a run."""

import platform
from importlib import metadata
from pathlib import Path

import cpuinfo
import psutil

from speechsquad.files import write_json
from speechsquad.processes import usable_cores
from speechsquad.results.folders import ENVIRONMENT


def write_environment(folder: Path, models: dict[str, str], server: str = "this machine") -> None:
    cpu = cpuinfo.get_cpu_info()
    machine = {
        "cpu": cpu.get("brand_raw"),
        "cpu_flags": " ".join(cpu.get("flags", [])),
        "usable_cores": usable_cores(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
        "system": platform.platform(),
        "python": platform.python_version(),
    }
    libraries = dict(sorted((package.name.lower(), package.version) for package in metadata.distributions()))
    write_json(folder / ENVIRONMENT, {"server": server, "machine": machine, "models": models, "libraries": libraries})
