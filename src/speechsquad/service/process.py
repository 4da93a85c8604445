"""Starts the service in a process of its own, waits until it is warm, and always stops it."""

import json
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechsquad.config import Config
from speechsquad.errors import Problem
from speechsquad.processes import child
from speechsquad.service.pipeline import engine_loaders

LOG_TAIL_LINES = 12


@dataclass(frozen=True)
class RunningService:
    address: str
    models: dict[str, str]
    pid: int


@contextmanager
def running_service(config: Config, log_path: Path) -> Iterator[RunningService]:
    """If the service dies inside the block, that is the problem that the block raises."""
    engine_loaders(config)
    with log_path.open("wb") as log, child("speechsquad.service", config.model_dump_json(), stderr=log) as process:
        state = _await_state(process, log_path)
        try:
            yield RunningService(state["address"], state["models"], process.pid)
        except Problem:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)  # its sockets close a moment before its end can be seen
            if process.returncode is None:
                raise
        if process.poll() is not None:
            raise _died(process, log_path)


def _await_state(process: subprocess.Popen[bytes], log_path: Path) -> dict[str, Any]:
    """Meanwhile the log is passed on, since downloads and conversions show their progress there."""
    assert process.stdout
    with log_path.open(errors="replace", newline="") as log:
        while not select.select([process.stdout], [], [], 0.2)[0]:
            print(log.read(), end="", file=sys.stderr, flush=True)
    if not (line := process.stdout.readline()):
        raise _died(process, log_path)
    state = json.loads(line)
    if "problem" in state:
        raise Problem(state["problem"])
    return state


def _died(process: subprocess.Popen[bytes], log_path: Path) -> Problem:
    status = process.wait()
    tail = "\n".join(log_path.read_text(errors="replace").splitlines()[-LOG_TAIL_LINES:])
    return Problem(f"The service died with status {status}. The end of {log_path}:\n{tail}")
