"""The figures of a real-time run, and the verdict on whether they can be trusted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil, floor

import numpy as np

from speechsquad.metrics import Figures
from speechsquad.metrics.intervals import Floats, mean_interval, percentile_interval, supports
from speechsquad.metrics.squad import squad_figures
from speechsquad.metrics.tally import Rows, Tally
from speechsquad.metrics.wer import wer_figures
from speechsquad.records import Outcome
from speechsquad.wire import STAGE_TIMINGS

LAG_LIMIT_MS, LAG_LIMIT_SHARE = 20, 0.05
MIN_IN_FLIGHT_SHARE = 0.95
# In an open loop that is overloaded, latency depends on how long the run was.
RUNAWAY_FACTOR, RUNAWAY_MS = 1.5, 1000


def benchmark_figures(tally: Tally, streams: int | None, faults: Sequence[str] = (), steady: bool = True) -> Figures:
    """`streams` is None for an open loop; `steady` is false for a load that ramps up and down.

    `faults` has a line for each worker that was lost.
    """
    measured, answered = tally.measured, tally.answered
    figures: Figures = {"questions": len(measured), "answered": len(answered), "failed": len(measured) - len(answered)}
    # With those that only warmed up or held the load, unless the run's end cut them short.
    figures["all_questions"] = len(tally.all) - int(tally.all["cancelled"].sum())
    figures["all_failed"] = int(tally.all["failed"].sum())
    figures |= _latency_figures(answered) | _load_figures(tally)
    figures |= accuracy_figures(tally.distinct, _known(answered["empty"]))
    if len(gaps := _known(measured["gap"])):
        figures["gap_percent"] = 100 * float(gaps.mean())
    if streams is None:
        figures |= _percentiles("queue", measured["queue_ms"], 50, 95)
    figures["lost_workers"] = len(faults)
    reasons = [*faults, *_faults(tally, figures), *(_load_faults(answered, figures, streams) if steady else ())]
    return figures | {"valid": not reasons, "invalid_reasons": "; ".join(reasons)}


def accuracy_figures(distinct: Sequence[Outcome], empty: Sequence[bool] | Floats) -> Figures:
    """`empty` tells of every answer, also to a question that was repeated, whether it was an abstention."""
    if not len(empty):
        return {}
    return squad_figures(distinct) | wer_figures(distinct) | {"abstain_percent": 100 * float(np.mean(empty))}


def _latency_figures(answered: Rows) -> Figures:
    if not len(answered):
        return {}
    latency = np.maximum(0, answered["latency_ms"])
    figures: Figures = {"latency_avg_ms": float(latency.mean())} | mean_interval("latency_avg_ms", latency)
    figures |= _percentiles("latency", latency, 50, 90, 95, 99)
    for percent in (50, 90, 95, 99):
        figures |= percentile_interval(f"latency_p{percent}_ms", latency, percent)
    figures["early"] = int((answered["latency_ms"] < 0).sum())
    figures["cut_short"] = int(answered["cut_short"].sum())
    figures |= _percentiles("audible_latency", answered["audible_ms"], 50, 95)
    figures["inaudible"] = int(np.isnan(answered["audible_ms"]).sum())
    figures |= _percentiles("answer_latency", latency[answered["empty"] == 0], 50, 95)
    figures |= _percentiles("speech_end_latency", answered["speech_end_ms"], 50, 95)
    figures |= _percentiles("complete", answered["complete_ms"], 95)
    for stage in STAGE_TIMINGS:
        if len(times_ms := _known(answered[stage])):
            figures |= _percentiles(stage, times_ms, 50) | {f"{stage}_avg_ms": float(times_ms.mean())}
    return figures


def _load_figures(tally: Tally) -> Figures:
    if not len(measured := tally.measured):
        return {}
    in_flight = sum(_in_flight(tally, worker) for worker in np.unique(measured["worker"]))
    # Little's law. A count over the run's length would miss the unmeasured questions that share its two ends.
    per_s = in_flight / float((measured["ended_s"] - measured["started_s"]).sum())
    figures: Figures = {"streams_in_flight": in_flight}
    if len(audio_s := tally.answered["audio_s"]):
        figures |= {"questions_per_s": per_s * len(audio_s), "rtfx": per_s * float(audio_s.sum())}
    figures |= {f"{name}_p99_ms": counted_percentile(counts, 99) for name, counts in tally.chunks_ms.items() if counts}
    if len(lags_ms := _known(measured["receive_lag_ms"])):
        figures["receive_lag_p99_ms"] = float(np.percentile(lags_ms, 99))
    return figures


def _in_flight(tally: Tally, worker: float) -> float:
    """The mean number of a worker's open streams while it measured, on its own clock."""
    own = tally.all["worker"] == worker
    started, ended, measured = (
        tally.all["started_s"][own],
        tally.all["ended_s"][own],
        ~np.isnan(tally.all["number"][own]),
    )
    start, end = started[measured].min(), ended[measured].max()
    return float((ended.clip(start, end) - started.clip(start, end)).sum() / (end - start))


def counted_percentile(counts: Counter[float], percent: float) -> float:
    """NumPy's percentile of the values that were counted."""
    values = sorted(counts)
    rank = percent / 100 * (counts.total() - 1)
    low, high = np.searchsorted(np.cumsum([counts[value] for value in values]), [floor(rank), ceil(rank)], "right")
    return values[low] + (values[high] - values[low]) * (rank - floor(rank))


def _percentiles(name: str, values_ms: Floats, *percents: int) -> Figures:
    figures: Figures = {}
    for percent in percents if len(values_ms := _known(values_ms)) else ():
        figures[f"{name}_p{percent}_ms"] = float(np.percentile(np.maximum(0, values_ms), percent))
        if percent > 50 or not supports(percent, len(values_ms)):
            figures[f"{name}_p{percent}_supported"] = supports(percent, len(values_ms))
    return figures


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _faults(tally: Tally, figures: Figures) -> Iterable[str]:
    if not figures["questions"]:
        yield "no question was measured"
    for kind, errors in tally.errors.items():
        if errors:
            yield f"{errors.total()} {kind} question(s) failed, most with {errors.most_common(1)[0][0]}"
    if cut_short := figures.get("cut_short"):
        yield f"the server ended {cut_short} stream(s) before their question was sent whole"
    if wordless := np.isnan(tally.answered["empty"]).sum():
        yield f"{wordless} answer(s) came with no text to score"
    for key in _lags_over_limit(figures):
        yield f"the load generator was {figures[key]:.0f} ms late ({key}): it needs more CPU"


def generator_at_fault(figures: Figures) -> bool:
    """Whether a closed loop's figures say more of the generator than of the server."""
    return _held_back(figures, float(figures["streams"])) or bool(figures["lost_workers"] or _lags_over_limit(figures))


def _held_back(figures: Figures, streams: float) -> bool:
    """Streams that a server ends at once also leave too few in flight."""
    too_few = float(figures.get("streams_in_flight", streams)) < MIN_IN_FLIGHT_SHARE * streams
    return too_few and not figures.get("cut_short")


def _lags_over_limit(figures: Figures) -> list[str]:
    limit_ms = max(LAG_LIMIT_MS, LAG_LIMIT_SHARE * float(figures.get("latency_p50_ms", 0)))
    return [key for key in ("send_lag_p99_ms", "receive_lag_p99_ms") if float(figures.get(key, 0)) > limit_ms]


def _load_faults(answered: Rows, figures: Figures, streams: int | None) -> Iterable[str]:
    if streams:
        if _held_back(figures, streams):
            in_flight = figures["streams_in_flight"]
            yield f"only {in_flight:.1f} of {streams} streams were in flight on average: the generator held back"
    elif quarter := len(answered) // 4:
        first, last = (np.median(part["latency_ms"]) for part in (answered[:quarter], answered[-quarter:]))
        if last > max(RUNAWAY_FACTOR * first, first + RUNAWAY_MS):
            yield f"latency grew from {first:.0f} to {last:.0f} ms during the run: questions come faster than answers"
