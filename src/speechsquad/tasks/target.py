"""How to reach someone else's server: TLS from the config, and call metadata from the environment alone."""

import os
import re
from pathlib import Path

from speechsquad.config import Config
from speechsquad.data.jsonfiles import read_text
from speechsquad.errors import Problem
from speechsquad.loadgen.plan import Server

METADATA = "SPEECHSQUAD_METADATA"


def target_server(config: Config) -> Server:
    """Without `target` the address is left empty, and nothing meant for another server is sent."""
    connection = config.connection
    files = connection.ca, connection.certificate, connection.key
    if not config.target:
        if connection.tls or any(files) or config.answer_format != "float32":
            raise Problem("connection.* and answer_format describe a server given as target=HOST:PORT")
        return Server("", timeout_s=config.timeout_s)
    if any(files) and not connection.tls:
        raise Problem("connection.ca, .certificate and .key need connection.tls=true")
    if bool(connection.certificate) != bool(connection.key):
        raise Problem("connection.certificate and connection.key go together")
    metadata = _metadata()
    if metadata and connection.tls is None and not Server(config.target).is_local:
        raise Problem(f"{METADATA} would travel in the clear: set connection.tls=true, or false if that is meant")
    ca, certificate, key = map(_pem, files)
    tls = bool(connection.tls)
    return Server(config.target, tls, ca, certificate, key, metadata, config.answer_format, config.timeout_s)


def _metadata() -> tuple[tuple[str, str], ...]:
    pairs = []
    for item in filter(str.strip, os.environ.get(METADATA, "").split(",")):
        if not (match := re.fullmatch(r"([A-Za-z0-9_.-]+) *= *([!-~][ -~]*)", item.strip())):
            raise Problem(f"{METADATA} must be name=value pairs in ASCII, with commas between them")
        pairs.append((match[1].lower(), match[2]))
    return tuple(pairs)


def _pem(path: Path | None) -> str | None:
    text = read_text(path) if path else None
    if text is not None and "-----BEGIN" not in text:
        raise Problem(f"{path} is not a PEM file")
    return text
