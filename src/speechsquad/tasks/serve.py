"""The service alone, until it is stopped."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from speechsquad.config import Config, Whole
from speechsquad.service.pipeline import Pipeline
from speechsquad.service.server import serve_forever


def serve(config: Config, host: str, port: Annotated[Whole, Field(ge=0, le=65535)]) -> None:
    pipeline = Pipeline.load(config)
    with suppress(KeyboardInterrupt):
        serve_forever(pipeline, host, port, lambda address: print(f"Ready on {address}", flush=True))
