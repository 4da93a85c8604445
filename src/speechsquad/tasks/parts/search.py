"""The search for the most streams that meet some limits. Each load that it tries is a run of its own."""

import sys
from collections.abc import Callable

from speechsquad.config import Config
from speechsquad.errors import Problem
from speechsquad.loadgen.plan import Hopeless
from speechsquad.metrics import Figures
from speechsquad.results.folders import Run
from speechsquad.results.formats import cell


def most_that_pass(passes: Callable[[int], bool], start: int, up_to: int, precision: float) -> tuple[int, int | None]:
    """The most that passed, or 0; and the fewest that failed, if any did. It doubles, then bisects."""
    good, bad, streams = 0, None, min(start, up_to)
    while True:
        good, bad = (streams, bad) if passes(streams) else (good, streams)
        if good == up_to or (bad is not None and bad - good <= max(1, precision * good)):
            return good, bad
        streams = min(2 * good, up_to) if bad is None else (good + bad) // 2


def search(
    config: Config,
    run: Run,
    measure: Callable[[Run, int], Figures],
    broken_limits: Callable[[Run], list[str]],
    up_to: int,
    precision: float,
) -> Figures:
    """The figures of the probe with the most streams that broke no limit, after those of the search itself."""
    broken: dict[int, list[str]] = {}
    summaries: dict[int, Figures] = {}

    def passes(streams: int) -> bool:
        probe = run.begin_probe(streams)
        try:
            with probe.recording():
                probe.write_summary(measure(probe, streams))
        except Hopeless:
            if not summaries and streams == 1:
                raise
        if summary := probe.summary():
            summaries[streams] = summary
        broken[streams] = broken_limits(probe) if summary else ["failed"]
        latency = f" (P95 {cell(summary, 'latency_p95_ms')} ms)" if summary else ""
        verdict = f"too many, by {', '.join(broken[streams])}" if broken[streams] else "within the limits"
        print(f"{streams} streams{latency}: {verdict}", file=sys.stderr)
        return not broken[streams]

    good, bad = most_that_pass(passes, config.streams, up_to, precision)
    found: Figures = {"max_streams": good, "bound_by": ", ".join(broken[bad]) if bad else "up_to"}
    labels = {key: next(iter(summaries.values()))[key] for key in ("data", "audio")}
    return found | ({"next_streams": bad} if bad else {}) | labels | summaries.get(good, {})


def require_closed_loop(config: Config) -> None:
    if config.load.name != "closed":
        raise Problem("This task searches over streams, so it needs load=closed")
