"""HTML from the templates. Every value is escaped, so users' text stays text."""

import base64
from collections.abc import Iterator
from typing import Any

import jinja2


def data_uri(content: bytes | str, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.encode() if isinstance(content, str) else content).decode()}"


def page(template: str, **values: Any) -> Iterator[bytes]:
    loader = jinja2.PackageLoader("speechsquad.results")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    for piece in environment.get_template(template).generate(values, data_uri=data_uri):
        yield piece.encode(errors="replace")
