"""The failure that users read as a message, with no traceback."""

import importlib
from types import ModuleType

from speechsquad.hiding import hidden


class Problem(Exception):
    """A fault in the input or the surroundings. The message names the cause and, where there is one, the remedy."""


class BadInput(Problem):
    """What a client sent breaks the protocol or a limit."""


def cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return hidden(f"{error.strerror}: {error.filename}".removesuffix(": None"))
    return hidden(str(error) if isinstance(error, Problem) else f"{type(error).__name__}: {error}".removesuffix(": "))


def extra(module: str, name: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise missing(str(error.name), name) from error


def missing(library: str, extra_name: str) -> Problem:
    return Problem(f"{library} is not installed; in speechsquad's source folder, run: pip install '.[{extra_name}]'")
