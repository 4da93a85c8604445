"""The figures of a real-time run, and the verdict on whether they can be trusted."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from speechsquad.metrics import Figures, playback
from speechsquad.metrics.intervals import mean_interval, percentile_interval, supports
from speechsquad.metrics.squad import squad_figures
from speechsquad.metrics.wer import wer_figures
from speechsquad.records import Outcome, R, Record
from speechsquad.wire import STAGE_TIMINGS

LAG_LIMIT_MS, LAG_LIMIT_SHARE = 20, 0.05
MIN_IN_FLIGHT_SHARE = 0.95
# In an open loop that is overloaded, latency depends on how long the run was.
RUNAWAY_FACTOR, RUNAWAY_MS = 1.5, 1000


def benchmark_figures(
    records: Sequence[Record], streams: int | None, faults: Sequence[str] = (), steady: bool = True
) -> Figures:
    """`streams` is None for an open loop; `steady` is false for a load that ramps up and down.

    `faults` has a line for each worker that was lost.
    """
    measured = measured_in_order(records)
    answered = [record for record in measured if not record.error]
    figures: Figures = {"questions": len(measured), "answered": len(answered), "failed": len(measured) - len(answered)}
    # With those that only warmed up or held the load, unless the run's end cut them short.
    figures["all_questions"] = sum(not record.cancelled for record in records)
    figures["all_failed"] = sum(bool(record.error) for record in records)
    figures |= _latency_figures(answered) | _load_figures(records, measured) | accuracy_figures(measured)
    if began := [record for record in measured if record.packets]:
        gaps = sum(bool(record.error) or playback.has_gap(record.packets) for record in began)
        figures["gap_percent"] = 100 * gaps / len(began)
    if streams is None:
        figures |= _percentiles("queue", [1000 * record.queued_s for record in measured], 50, 95)
    figures["lost_workers"] = len(faults)
    reasons = [*faults, *_faults(records, figures), *(_load_faults(answered, figures, streams) if steady else ())]
    return figures | {"valid": not reasons, "invalid_reasons": "; ".join(reasons)}


def measured_in_order(records: Iterable[R]) -> list[R]:
    return sorted((record for record in records if record.number is not None), key=lambda record: record.number or 0)


def first_of_each(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A question that was asked again counts once, by its first outcome."""
    first: dict[str, Outcome] = {}
    for outcome in outcomes:
        first.setdefault(outcome.id, outcome)
    return list(first.values())


def accuracy_figures(outcomes: Sequence[Outcome]) -> Figures:
    answers = [outcome.answer for outcome in outcomes if not outcome.error and outcome.answer is not None]
    if not answers:
        return {}
    distinct = first_of_each(outcomes)
    abstained = sum(not answer.strip() for answer in answers)
    return squad_figures(distinct) | wer_figures(distinct) | {"abstain_percent": 100 * abstained / len(answers)}


def _question_end(record: Record) -> float:
    """When the last chunk left, or was due if it never did; had the question not queued in the client."""
    sent_s = record.started_s + record.audio_s if record.last_sent_s is None else record.last_sent_s
    return sent_s - record.queued_s


def latency_ms(record: Record) -> float:
    """Of an answered question; below 0 where the answer came early."""
    return 1000 * (record.packets[0][0] - _question_end(record))


def _latency_figures(answered: Sequence[Record]) -> Figures:
    if not answered:
        return {}
    waits = [(record, latency_ms(record)) for record in answered]
    latency = np.maximum(0, [wait for _, wait in waits])
    figures: Figures = {"latency_avg_ms": float(latency.mean())} | mean_interval("latency_avg_ms", latency)
    figures |= _percentiles("latency", latency, 50, 90, 95, 99)
    for percent in (50, 90, 95, 99):
        figures |= percentile_interval(f"latency_p{percent}_ms", latency, percent)
    figures["early"] = sum(wait < 0 for _, wait in waits)

    audible = [
        1000 * (playback.moment_of(record.packets, record.audible_after_s) - _question_end(record))
        for record in answered
        if record.audible_after_s is not None
    ]
    figures |= _percentiles("audible_latency", audible, 50, 95) | {"inaudible": len(answered) - len(audible)}
    figures |= _percentiles("answer_latency", [wait for r, wait in waits if (r.answer or "").strip()], 50, 95)
    since_speech = [wait + 1000 * r.trailing_silence_s for r, wait in waits if r.trailing_silence_s is not None]
    figures |= _percentiles("speech_end_latency", since_speech, 50, 95)
    figures |= _percentiles("complete", [1000 * (r.ended_s - _question_end(r)) for r in answered], 95)
    for stage, key in STAGE_TIMINGS.items():
        if times_ms := [record.timings_ms[key] for record in answered if key in record.timings_ms]:
            figures |= _percentiles(stage, times_ms, 50) | {f"{stage}_avg_ms": float(np.mean(times_ms))}
    return figures


def _load_figures(records: Sequence[Record], measured: Sequence[Record]) -> Figures:
    if not measured:
        return {}
    in_flight = sum(_in_flight(records, measured, worker) for worker in {record.worker for record in measured})
    # Little's law. A count over the run's length would miss the unmeasured questions that share its two ends.
    per_s = in_flight / sum(record.ended_s - record.started_s for record in measured)
    figures: Figures = {"streams_in_flight": in_flight}
    if answered := [record.audio_s for record in measured if not record.error]:
        figures |= {"questions_per_s": per_s * len(answered), "rtfx": per_s * sum(answered)}
    for name in ("send_lag", "backpressure"):
        if values := [ms for record in measured for ms in getattr(record, f"{name}_ms")]:
            figures[f"{name}_p99_ms"] = float(np.percentile(values, 99))
    if values := [record.receive_lag_ms for record in measured if record.receive_lag_ms is not None]:
        figures["receive_lag_p99_ms"] = float(np.percentile(values, 99))
    return figures


def _in_flight(records: Sequence[Record], measured: Sequence[Record], worker: int) -> float:
    """The mean number of a worker's open streams while it measured, on its own clock."""
    start = min(record.started_s for record in measured if record.worker == worker)
    end = max(record.ended_s for record in measured if record.worker == worker)
    overlaps = (min(end, r.ended_s) - max(start, r.started_s) for r in records if r.worker == worker)
    return sum(max(0, overlap) for overlap in overlaps) / (end - start)


def _percentiles(name: str, values_ms: Sequence[float] | np.ndarray, *percents: int) -> Figures:
    figures: Figures = {}
    for percent in percents if len(values_ms) else ():
        figures[f"{name}_p{percent}_ms"] = float(np.percentile(np.maximum(0, values_ms), percent))
        if percent > 50 or not supports(percent, len(values_ms)):
            figures[f"{name}_p{percent}_supported"] = supports(percent, len(values_ms))
    return figures


def _faults(records: Sequence[Record], figures: Figures) -> Iterable[str]:
    if not figures["questions"]:
        yield "no question was measured"
    for measured, kind in ((True, "measured"), (False, "unmeasured")):
        errors = Counter(r.error for r in records if r.error and (r.number is not None) == measured)
        if errors:
            yield f"{errors.total()} {kind} question(s) failed, most with {errors.most_common(1)[0][0]}"
    if wordless := sum(r.number is not None and not r.error and r.answer is None for r in records):
        yield f"{wordless} answer(s) came with no text to score"
    for key in _lags_over_limit(figures):
        yield f"the load generator was {figures[key]:.0f} ms late ({key}): it needs more CPU"


def generator_at_fault(figures: Figures) -> bool:
    """Whether a closed loop's figures say more of the generator than of the server."""
    too_few = float(figures["streams_in_flight"]) < MIN_IN_FLIGHT_SHARE * float(figures["streams"])
    return too_few or bool(figures["lost_workers"] or _lags_over_limit(figures))


def _lags_over_limit(figures: Figures) -> list[str]:
    limit_ms = max(LAG_LIMIT_MS, LAG_LIMIT_SHARE * float(figures.get("latency_p50_ms", 0)))
    return [key for key in ("send_lag_p99_ms", "receive_lag_p99_ms") if float(figures.get(key, 0)) > limit_ms]


def _load_faults(answered: Sequence[Record], figures: Figures, streams: int | None) -> Iterable[str]:
    if streams:
        if (in_flight := float(figures.get("streams_in_flight", streams))) < MIN_IN_FLIGHT_SHARE * streams:
            yield f"only {in_flight:.1f} of {streams} streams were in flight on average: the generator held back"
    elif quarter := len(answered) // 4:
        first, last = (np.median([*map(latency_ms, part)]) for part in (answered[:quarter], answered[-quarter:]))
        if last > max(RUNAWAY_FACTOR * first, first + RUNAWAY_MS):
            yield f"latency grew from {first:.0f} to {last:.0f} ms during the run: questions come faster than answers"
