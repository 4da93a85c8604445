"""Keeps keys out of all that is saved or shown: those in the config, in the environment and in addresses."""

import os
import re
from pathlib import Path
from typing import Any

SECRET_NAME = re.compile(r"(?i)(^|[_.+-])((api)?key|token|secret|password|authorization)$")
SHORTEST = 8  # hiding every occurrence of a shorter value would garble messages
HIDDEN = "***"

_known: set[str] = set()


def is_secret(name: str, value: object) -> bool:
    """The path of a key's file is none."""
    return bool(SECRET_NAME.search(name)) and isinstance(value, str) and bool(value) and not _is_file(value)


def without_secrets(values: Any, name: str = "") -> Any:
    """A config as it may be saved. From then on, `hidden` knows its keys."""
    if isinstance(values, dict):
        return {key: without_secrets(value, str(key)) for key, value in values.items()}
    if isinstance(values, list):
        return [without_secrets(value, name) for value in values]
    if is_secret(name, values):
        _known.update([values, *values.split()[-1:]])
        return HIDDEN
    return hidden(values) if isinstance(values, str) else values


def hidden(text: str) -> str:
    secrets = _known | {value.strip() for name, value in os.environ.items() if is_secret(name, value)}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN) if len(secret) >= SHORTEST else text
    return re.sub(r"(?<=://)[^/\s]+@", f"{HIDDEN}@", text)


def _is_file(value: str) -> bool:
    return os.path.isfile(os.path.expanduser(value)) or Path(value).suffix == ".pem"  # noqa: PTH111, PTH113
