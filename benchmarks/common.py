"""Runs speechsquad and other servers for the benchmarks, and prints Markdown tables."""

import argparse
import json
import os
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from speechsquad.processes import child

RUN = [sys.executable, str(Path(__file__).parents[1] / "run.py")]
# In a small process of its own, since a child inherits its parent's peak.
WITH_PEAK = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Timed:
    status: int
    seconds: float
    peak_mb: int  # of its largest process
    errors: str


def arguments(parser: argparse.ArgumentParser, description: str) -> tuple[argparse.Namespace, list[str]]:
    """The script's own, and the words after `--`."""
    parser.description, parser.formatter_class = description, argparse.RawDescriptionHelpFormatter
    split = [*sys.argv, "--"].index("--")
    return parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]


def timed(
    command: Sequence[object], folder: Path, env: dict[str, str] | None = None, timeout_s: float = 0, check: bool = True
) -> Timed:
    began, words = time.monotonic(), [sys.executable, "-S", "-c", WITH_PEAK, "timeout", timeout_s, *command]
    ended = subprocess.run([*map(str, words)], cwd=folder, env=os.environ | (env or {}), capture_output=True, text=True)
    result = Timed(ended.returncode, time.monotonic() - began, int(ended.stdout) // 1000, ended.stderr)
    if check and result.status:
        sys.exit(result.errors[-2000:])
    return result


@contextmanager
def service(*words: str) -> Iterator[tuple[str, list[psutil.Process]]]:
    """Ours: its address and its processes."""
    with subprocess.Popen([*RUN, "task=serve", "task.port=0", *words], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], psutil.Process(process.pid).children()
        finally:
            process.terminate()


@contextmanager
def instant(answer_ms: int) -> Iterator[str]:
    """The address of a server that answers at once."""
    with child("speechsquad.loadgen.instant", str(answer_ms)) as server:
        yield server.stdout.readline().decode().strip()


def measure(*words: str) -> dict[str, Any]:
    folder = Path("outputs/benchmarks", str(time.time_ns()))
    result = subprocess.run(
        [*RUN, f"hydra.run.dir={folder}", "experiment=benchmarks", *words], capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(result.stderr[-2000:])
    summary = folder / "summary.json"
    return (json.loads(summary.read_text()) if summary.exists() else {}) | {"folder": folder}


@contextmanager
def serving(command: str, **fields: object) -> Iterator[str]:
    """Start a server on a free loopback port, which fills `{port}`, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = shlex.split(command.format(port=port, **fields))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not _listens(port):
                if process.poll() is not None:
                    sys.exit(f"{command} ended with status {process.returncode}")
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def head(cells: Sequence[str]) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def _listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
