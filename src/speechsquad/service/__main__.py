"""The service as the runner's child: it is told the config, and replies with its address or with why it has none."""

import faulthandler
import json
import logging

from speechsquad.processes import tethered


def main() -> None:
    config, replies = tethered()
    faulthandler.enable()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")

    from speechsquad.config import Config
    from speechsquad.errors import Problem
    from speechsquad.service.pipeline import Pipeline
    from speechsquad.service.server import serve_forever

    def ready(address: str) -> None:
        print(f"Serving {pipeline.versions()} on {address}", flush=True)
        print(json.dumps({"address": address, "models": pipeline.versions()}), file=replies)

    try:
        pipeline = Pipeline.load(Config.model_validate_json(config))
        serve_forever(pipeline, "127.0.0.1", 0, ready)
    except Problem as error:
        print(error, flush=True)
        print(json.dumps({"problem": str(error)}), file=replies)


main()
