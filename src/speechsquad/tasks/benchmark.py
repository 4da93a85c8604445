"""The main job: questions streamed in real time to our service, or to the server at `target`."""

from speechsquad.config import Config
from speechsquad.metrics import Figures
from speechsquad.results.folders import Run
from speechsquad.tasks.parts.bench import open_bench


def benchmark(config: Config, run: Run) -> Figures:
    with open_bench(config, run) as bench:
        return bench.measure(run, config.streams)
