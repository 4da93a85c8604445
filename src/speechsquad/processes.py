"""Child processes that never outlive the process that started them, even after `kill -9`."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from typing import Any, TextIO


@contextmanager
def child(
    module: str, first_line: str, python: object = sys.executable, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `python -m module`, which calls `tethered`. It is told `first_line`, and its output is a pipe."""
    command = [str(python), "-m", module]
    # In a session of its own, Ctrl-C reaches only the parent, and the child's own children can be ended with it.
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True, **options
    )
    try:
        tell(process, first_line)
        yield process
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(BrokenPipeError), process:
            pass


def tell(process: subprocess.Popen[bytes], line: str) -> None:
    """A child that has died is noticed by whoever reads its output."""
    assert process.stdin
    with suppress(BrokenPipeError):
        process.stdin.write(line.encode() + b"\n")
        process.stdin.flush()


def tethered(on_line: Callable[[str], object] = lambda _: None) -> tuple[str, TextIO]:
    """In the child: the parent's first line, and the file for lines back. Later lines go to `on_line`.

    The system closes our input when the parent dies, however it dies, and that ends this process group.
    """
    lines, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", 1, "utf-8")
    os.dup2(2, 1)  # what a library prints belongs in the log
    first = lines.readline()

    def watch() -> None:
        try:
            for line in lines:
                on_line(line.strip())
        finally:
            os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    return first, replies


@cache
def end_with_parent() -> None:
    """For a process of a pool, which would outlive a parent that is killed. It does nothing in any other."""

    def watch(parent_pid: int) -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent.pid], daemon=True).start()


@cache
def libraries() -> dict[str, str]:
    """The version of each package that this interpreter has."""
    return dict(sorted((package.name.lower(), package.version) for package in metadata.distributions() if package.name))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
