"""The service, or one stage's microservice, until it is stopped."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from speechsquad.config import Config, Stage, Whole
from speechsquad.errors import Problem
from speechsquad.results.folders import Run
from speechsquad.service.launching import service_processes


def serve(
    config: Config, run: Run, component: Stage | None, host: str, port: Annotated[Whole, Field(ge=0, le=65535)]
) -> None:
    if component and config.placement.of(component).replicas > 1:
        raise Problem(f"task.component serves one replica: start each, and list them in the client's {component}.uri")
    with suppress(KeyboardInterrupt), service_processes(run.folder) as processes:
        address = processes.serve(config, component, host, port)
        try:
            print(f"Logs are in {run.folder}. Ready on {address}", flush=True)
            processes.check(wait_s=None)
        except KeyboardInterrupt:
            processes.stop_gently()
            raise
