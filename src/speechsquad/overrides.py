"""The command line's `key=value` words: made fit for Hydra's grammar, and turned into names."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException


def fit(words: Sequence[str]) -> list[str]:
    """Flags first: Hydra refuses a flag between two overrides, as in `asr=a,b -m streams=1`."""
    return sorted(map(_quoted, words), key=lambda word: not word.startswith("-") and ("=" in word or word[:1] == "~"))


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


def name_of(words: Sequence[str]) -> str:
    """The words as typed, with each path cut to its last part."""
    pairs = ((key_of(word), re.sub(r"['\\]", "", word.partition("=")[2])) for word in words)
    return " ".join(f"{key}={','.join(PurePath(part).name for part in value.split(','))}" for key, value in pairs)


def _parses(word: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([word])
    except HydraException:
        return False
    return True
