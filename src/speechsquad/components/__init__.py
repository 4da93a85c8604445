"""The engines: a small Protocol for each kind, and one file for each engine.

An engine's constructor takes its YAML's settings and loads the model. One that names a parameter `threads` or `workers`
is given the placement's. Its methods are called from several threads at once, for different questions.
"""

import importlib
from types import ModuleType

from speechsquad.errors import Problem


def extra(module: str, name: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        remedy = f"in speechsquad's source folder, run: pip install '.[{name}]'"
        raise Problem(f"{error.name} is not installed; {remedy}") from error
