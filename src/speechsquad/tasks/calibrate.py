"""The generator against a server that answers at once: how many streams it holds here, and the error that it adds."""

from typing import Annotated

from pydantic import Field

from speechsquad.config import MAX_STREAMS, Config, Count
from speechsquad.errors import Problem
from speechsquad.metrics import Figures
from speechsquad.processes import child
from speechsquad.results.folders import Run
from speechsquad.tasks.parts.bench import open_bench
from speechsquad.tasks.parts.search import require_closed_loop, search

MIN_QUESTIONS, QUESTIONS_PER_STREAM = 300, 2  # P99 needs 299
KEPT = (
    "max_streams",
    "bound_by",
    "next_streams",
    "data",
    "audio",
    "send_lag",
    "receive_lag",
    "generator_",
    "questions",
    "valid",
)


def calibrate(
    config: Config,
    run: Run,
    error_p99_ms: Annotated[float, Field(gt=0)],
    answer_ms: Annotated[Count, Field(le=60_000)],
    up_to: Annotated[Count, Field(le=MAX_STREAMS)],
    precision: Annotated[float, Field(ge=0, le=1)],
) -> Figures:
    def broken_limits(probe: Run) -> list[str]:
        figures = probe.summary()
        return ["valid"] * (not figures["valid"]) + ["error_p99_ms"] * (float(figures["latency_p99_ms"]) > error_p99_ms)

    def measure(probe: Run, streams: int) -> Figures:
        return bench.measure(probe, streams, max(MIN_QUESTIONS, QUESTIONS_PER_STREAM * streams), all_cores=True)

    require_closed_loop(config)
    if config.target:
        raise Problem("task=calibrate starts a server of its own, and takes no target")
    with child("speechsquad.loadgen.instant", str(answer_ms)) as server:
        assert server.stdout
        with open_bench(config, run, own=(server.stdout.readline().decode().strip(), server.pid)) as bench:
            found = search(config, run, measure, broken_limits, up_to, precision)
    errors = {
        f"error_{k}": found[f"latency_{k}"] for k in ("p50_ms", "p99_ms", "p99_supported") if found["max_streams"]
    }
    return {key: value for key, value in found.items() if key.startswith(KEPT)} | errors
