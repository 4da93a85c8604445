"""Runs speechsquad and other servers for the benchmarks, and prints Markdown tables."""

import json
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

RUN = [sys.executable, str(Path(__file__).parents[1] / "run.py")]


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
    """Start a server on a free loopback port, which fills `{port}`, and give the `target=` word for it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = shlex.split(command.format(port=port, **fields))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not _listens(port):
                if process.poll() is not None:
                    sys.exit(f"{command} ended with status {process.returncode}")
                time.sleep(0.2)
            yield f"target=127.0.0.1:{port}"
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
