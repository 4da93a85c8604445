"""The most streams that one warm server holds within limits on speed, smoothness and accuracy together."""

from typing import Annotated

from pydantic import Field

from speechsquad.config import MAX_STREAMS, Config, Count
from speechsquad.metrics import Figures
from speechsquad.metrics.benchmark import generator_at_fault
from speechsquad.results.answers import shared_figures
from speechsquad.results.folders import Run
from speechsquad.tasks.parts.bench import QUESTIONS_PER_STREAM, open_bench
from speechsquad.tasks.parts.search import require_closed_loop, search

Limit = Annotated[float, Field(ge=0)]

MIN_QUESTIONS = 60  # P95 needs 59


def capacity(
    config: Config,
    run: Run,
    p95_ms: Limit,
    complete_p95_ms: Limit,
    gap_percent: Limit,
    failed_percent: Limit,
    early_percent: Limit,
    f1_drop: Limit,
    min_f1: Limit,
    up_to: Annotated[Count, Field(le=MAX_STREAMS)],
    precision: Annotated[float, Field(ge=0, le=1)],
) -> Figures:
    def broken_limits(probe: Run) -> list[str]:
        figures = probe.summary()
        seen = {key: float(value) for key, value in figures.items() if not isinstance(value, str)}
        over = {
            "p95_ms": seen["latency_p95_ms"] > p95_ms,
            "complete_p95_ms": seen["complete_p95_ms"] > complete_p95_ms,
            "gap_percent": seen["gap_percent"] > gap_percent,
            "failed_percent": 100 * seen["all_failed"] / seen["all_questions"] > failed_percent,
            "early_percent": 100 * seen["early"] / seen["answered"] > early_percent,
            "cut_short": seen["cut_short"] > 0,
            "min_f1": seen.get("f1", -1) < min_f1,
            "f1_drop": _f1_drop(run, probe) > f1_drop,
            "generator": generator_at_fault(figures),
        }
        return [name for name, is_over in over.items() if is_over]

    def measure(probe: Run, streams: int) -> Figures:
        return bench.measure(probe, streams, max(MIN_QUESTIONS, QUESTIONS_PER_STREAM * streams))

    require_closed_loop(config)
    with open_bench(config, run) as bench:
        figures = search(config, run, measure, broken_limits, up_to, precision)
    if "generator" in str(figures["bound_by"]):
        reason = f"the load generator could not hold {figures['next_streams']} streams, so the server may hold more"
        return figures | {"valid": False, "invalid_reasons": reason}
    return figures | {"valid": True, "invalid_reasons": ""}  # any failures are within the user's own limit


def _f1_drop(run: Run, probe: Run) -> float:
    """Against the lightest load, on the questions that both asked. A server can shed load by abstaining."""
    lightest = next(other for other in run.probes() if other.summary())
    shared = shared_figures([lightest, probe])
    if lightest.id not in shared or probe.id not in shared:
        return 0
    return float(shared[lightest.id]["shared_f1"]) - float(shared[probe.id]["shared_f1"])
