"""Reads a user's JSON or JSON Lines file, however it was saved, with the line at which each value starts."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from speechsquad.errors import Problem
from speechsquad.files import read_text

T = TypeVar("T")

_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # joined files keep their byte order marks


def values(path: Path) -> Iterator[tuple[str, Any]]:
    """Each top-level value, after the words that say where it stands."""
    text, decoder = read_text(path), json.JSONDecoder(object_pairs_hook=_unique_keys)
    start, end, line = 0, 0, 1
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            near = " ".join(text[max(0, error.pos - 12) : error.pos + 12].split())
            raise Problem(f"{path}, line {error.lineno}: not JSON near {near!r} ({error.msg})") from error
        except (ValueError, RecursionError) as error:
            raise Problem(f"{path}, line {line}: {error}") from error
        yield f"{path}, line {line}", value
    if not end:
        raise Problem(f"{path} is empty")


def rows(path: Path) -> Iterator[tuple[str, Any]]:
    """As `values`, with an array taken for its items."""
    for where, value in values(path):
        if isinstance(value, list):
            yield from ((f"{path}, item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield where, value


def checked(shape: TypeAdapter[T], value: object, where: str) -> T:
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        message = "should be a JSON object" if first["type"] in ("model_type", "dict_type") else first["msg"]
        raise Problem(": ".join(filter(None, (where, field, message)))) from error


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON's own rule, that the last of two equal keys wins, would drop an answer in silence."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and found[key] != value:
            raise ValueError(f"the key {key!r} stands twice, with different values")
        found[key] = value
    return found
