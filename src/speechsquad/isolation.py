"""Calls a function in another process, for one that holds Python's lock or may crash."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from speechsquad.processes import child, tethered

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


class Crashed(Exception):
    pass


_idle: list[tuple[Connection, ExitStack]] = []


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    """Each call has a process to itself, which is then reused."""
    try:
        connection, stack = _idle.pop()
    except IndexError:
        connection, stack = _started()
    try:
        connection.send((function, arguments))
        result = connection.recv()
    except (EOFError, ConnectionError) as error:
        stack.close()
        raise Crashed from error
    _idle.append((connection, stack))
    if isinstance(result, Exception):
        raise result
    return result


def _started() -> tuple[Connection, ExitStack]:
    (ours, theirs), stack = Pipe(), ExitStack()
    with theirs:
        stack.enter_context(child(__name__, str(fd := theirs.fileno()), pass_fds=[fd], env=os.environ | ONE_THREAD))
    return stack.enter_context(ours), stack


def _serve() -> None:
    connection = Connection(int(tethered()[0]))
    with suppress(EOFError, ConnectionError):  # the caller has gone
        while True:
            function, arguments = connection.recv()
            try:
                result = function(*arguments)
            except Exception as error:
                result = error
            connection.send(result)


if __name__ == "__main__":
    _serve()
