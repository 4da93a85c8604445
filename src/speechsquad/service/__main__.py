"""A process of the service: it is told what to serve, and replies with its address or with why it has none."""

import asyncio
import faulthandler
import gc
import io
import json
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from speechsquad.errors import Problem, cause
from speechsquad.hiding import hidden, without_secrets
from speechsquad.processes import libraries, tethered


class _Log(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(hidden(text))
        self.flush()
        return len(text)


def main() -> None:
    line, replies = tethered()
    told = json.loads(line)
    faulthandler.enable()
    without_secrets(told["config"])
    sys.stdout = sys.stderr = _Log(sys.stderr.buffer, errors="backslashreplace", write_through=True)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    if told["cores"]:  # before any library starts its threads
        os.sched_setaffinity(0, told["cores"])

    def reply(state: dict[str, Any]) -> None:
        print(state.get("problem") or f"Serving {state['stages']} on {state['address']}", flush=True)
        print(json.dumps(state), file=replies)

    try:
        _serve(told, reply)
    except Problem as error:
        reply({"problem": cause(error)})
    except ModuleNotFoundError as error:
        remedy = "A stage's environment needs its engine's libraries, and those in environments/stage.txt."
        reply({"problem": f"{sys.executable} lacks {error.name}. {remedy}"})


def _serve(told: dict[str, Any], reply: Callable[[dict[str, Any]], None]) -> None:
    """A microservice imports nothing of the coordinator, so that its environment needs little."""
    import uvloop

    from speechsquad.config import Config
    from speechsquad.service.engines import describe, engine_loader, workers

    config = Config.model_validate(told["config"])
    if stage := told["stage"]:
        from speechsquad.service.riva.microservices import serving_stage

        engine = engine_loader(config, stage)()
        stages = {stage: describe(engine)}
        serving = serving_stage(stage, engine, config.service, workers(config), told["host"], told["port"])
    else:
        from speechsquad.service.pipeline import Pipeline
        from speechsquad.service.server import serving_pipeline

        pipeline = Pipeline.load(config)
        stages, serving = pipeline.describe(), serving_pipeline(pipeline, told["host"], told["port"])

    async def serve() -> None:
        async with serving as address:
            gc.freeze()  # a full collection over the libraries' objects would show in the tail latency
            stop = asyncio.Event()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
            foreign = stage and config.placement.of(stage).python
            reply({"address": address, "stages": stages, "libraries": {stage: libraries()} if foreign else {}})
            await stop.wait()

    sys.setswitchinterval(0.001)
    uvloop.run(serve())


main()
