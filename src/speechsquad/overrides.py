"""The command line's `key=value` words: made fit for Hydra's grammar, and turned into names."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePath

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from speechsquad.hiding import is_secret


def fit(words: Sequence[str]) -> list[str]:
    """Flags first: Hydra refuses a flag between two overrides, as in `asr=a,b -m streams=1`."""
    implied = any(re.fullmatch(r"repeats=(?!1$).*|runner=.*", word) for word in words)
    fitted = [_quoted(_by_environment(word)) for word in words]
    fitted += ["-m"] * (implied and {"-m", "--multirun"}.isdisjoint(words))
    return sorted(fitted, key=lambda word: not word.startswith("-") and ("=" in word or word[:1] == "~"))


def _by_environment(word: str) -> str:
    """Hydra saves its words, so it is not shown a key."""
    key, _, value = word.partition("=")
    if not is_secret(key, value) or value.startswith("${") or value == "null" or "," in value:
        return word
    os.environ[name := f"SPEECHSQUAD_TYPED_{len(os.environ)}_SECRET"] = value
    return f"{key}=${{oc.env:{name}}}"


def _quoted(word: str) -> str:
    """Hydra cannot parse a bare `é`, `(1)`, `~` or `[::1]`, and users' paths and addresses have them."""
    key, equals, value = word.partition("=")
    if word.startswith("-") or not equals or _parses(word):
        return word
    choices = (
        choice if _parses(f"key={choice}") else QuotedString(choice, Quote.single).with_quotes()
        for choice in value.split(",")
    )
    return f"{key}={','.join(choices)}"


def key_of(word: str) -> str:
    return word.partition("=")[0].lstrip("+~")


def varying(words: Sequence[str]) -> list[str]:
    return [key_of(word) for word in words if OverridesParser.create().parse_override(word).is_sweep_override()]


def name_of(words: Sequence[str], uncut: Sequence[str] = ()) -> str:
    """The words as typed, with each path cut to its last part, except under the keys `uncut`."""
    pairs = ((key_of(word), re.sub(r"['\\]", "", word.partition("=")[2])) for word in words)
    return " ".join(f"{key}={value if key in uncut else ','.join(_ends(value))}" for key, value in pairs)


def alike_when_cut(words: Sequence[str]) -> list[str]:
    """The keys whose values a name would not tell apart."""
    return [key_of(word) for word in words if len({*(ends := _ends(word.partition("=")[2]))}) < len(ends)]


def _ends(value: str) -> list[str]:
    return [PurePath(part).name for part in value.split(",")]


def _parses(word: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([word])
    except HydraException:
        return False
    return True
