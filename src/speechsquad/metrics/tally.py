"""A real-time run's records, each cut down to the few numbers that the figures need, so that millions fit in memory."""

from array import array
from collections import Counter
from collections.abc import Iterable
from math import nan

import numpy as np
from numpy.typing import NDArray

from speechsquad.metrics import playback
from speechsquad.records import Record, first_of_each
from speechsquad.wire import STAGE_TIMINGS

OF_ALL = ("number", "worker", "started_s", "ended_s", "failed", "cancelled")
OF_MEASURED = ("audio_s", "queue_ms", "receive_lag_ms", "gap")
OF_ANSWERED = ("latency_ms", "audible_ms", "speech_end_ms", "complete_ms", "empty", "cut_short", *STAGE_TIMINGS)
COLUMNS = [(name, float) for name in (*OF_ALL, *OF_MEASURED, *OF_ANSWERED)]  # NaN where a record has none
Rows = NDArray[np.void]


class Tally:
    """Reads the records once, in any order."""

    def __init__(self, records: Iterable[Record]) -> None:
        def add(record: Record) -> Record:
            values.extend(_row(record))
            if record.error:
                self.errors["unmeasured" if record.number is None else "measured"][record.error] += 1
            if record.number is not None:
                self.chunks_ms["send_lag"].update(record.send_lag_ms)
                self.chunks_ms["backpressure"].update(record.backpressure_ms)
            return record

        values = array("d")
        self.errors: dict[str, Counter[str]] = {"measured": Counter(), "unmeasured": Counter()}
        self.chunks_ms: dict[str, Counter[float]] = {"send_lag": Counter(), "backpressure": Counter()}
        self.distinct = first_of_each(map(add, records))
        self.all = np.frombuffer(values, COLUMNS)
        self.all[:] = self.all[np.argsort(self.all["number"], kind="stable")]  # NaN sorts last
        self.measured = self.all[: np.count_nonzero(~np.isnan(self.all["number"]))]
        self.answered = self.measured[self.measured["failed"] == 0]


def latency_ms(record: Record) -> float:
    """Of an answered question; below 0 where the answer came early."""
    return 1000 * (record.packets[0][0] - _question_end(record))


def _question_end(record: Record) -> float:
    """When the last chunk left, or was due if it never did; had the question not queued in the client."""
    sent_s = record.started_s + record.audio_s if record.last_sent_s is None else record.last_sent_s
    return sent_s - record.queued_s


def _row(record: Record) -> list[float]:
    failed = bool(record.error)
    row = [_or_nan(record.number), record.worker, record.started_s, record.ended_s, failed, record.cancelled]
    if record.number is not None:
        gap = (failed or playback.has_gap(record.packets)) if record.packets else nan
        spoken_s = min(record.audio_s, record.ended_s - record.started_s)
        row += spoken_s, 1000 * record.queued_s, _or_nan(record.receive_lag_ms), gap
        if not failed:
            row += _of_answer(record)
    return row + [nan] * (len(COLUMNS) - len(row))


def _of_answer(record: Record) -> list[float]:
    end_s, waited_ms, sound_s = _question_end(record), latency_ms(record), record.audible_after_s
    return [
        waited_ms,
        nan if sound_s is None else 1000 * (playback.moment_of(record.packets, sound_s) - end_s),
        waited_ms + 1000 * _or_nan(record.trailing_silence_s),
        1000 * (record.ended_s - end_s),
        nan if record.answer is None else not record.answer.strip(),
        record.last_sent_s is None,
        *(record.timings_ms.get(key, nan) for key in STAGE_TIMINGS.values()),
    ]


def _or_nan(value: float | None) -> float:
    return nan if value is None else value
