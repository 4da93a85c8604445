"""Differences between two runs on the questions or clips that both have, with 95% intervals."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import jiwer
import numpy as np
import scipy

from speechsquad.metrics.intervals import SECTIONS, jackknife_half_width
from speechsquad.metrics.squad import exact_and_f1, prediction
from speechsquad.metrics.tally import latency_ms
from speechsquad.metrics.wer import word_errors
from speechsquad.records import Classified, Comparison, Outcome, Reconstructed, Record, Transcribed

Items = dict[Hashable, tuple[str, float, float]]  # each one's group, and what it adds above and below the line


@dataclass(frozen=True)
class Difference:
    value: float
    half_width: float | None  # None where there is too little to tell
    count: int  # of questions or clips
    across_runs: bool = False

    @property
    def is_clear(self) -> bool:
        return self.half_width is not None and abs(self.value) > self.half_width


def paired(ours: Items, theirs: Items) -> Difference | None:
    if not (keys := [key for key in ours if key in theirs and ours[key][2]]):
        return None
    gains, sizes = np.array([(ours[key][1] - theirs[key][1], ours[key][2]) for key in keys]).T
    half_width = jackknife_half_width(gains, sizes, [ours[key][0] for key in keys])
    return Difference(float(gains.sum() / sizes.sum()), half_width, len(keys))


def between_runs(ours: Sequence[Items], theirs: Sequence[Items]) -> Difference | None:
    """Welch's interval on each run's mean, which holds the machine's drift too."""
    if not (keys := set.intersection(*map(set, (*ours, *theirs)))):
        return None
    a, b = (np.array([np.mean([items[key][1] for key in keys]) for items in side]) for side in (ours, theirs))
    variances = np.array([side.var(ddof=1) / len(side) for side in (a, b)])
    freedom = variances.sum() ** 2 / ((variances**2 / [len(a) - 1, len(b) - 1]).sum() or 1) or 1
    half_width = float(scipy.special.stdtrit(freedom, 0.975)) * math.sqrt(variances.sum())
    return Difference(float(a.mean() - b.mean()), half_width, len(keys), across_runs=True)


def question_items(outcomes: Sequence[Outcome]) -> dict[str, Items]:
    """Of distinct questions. Accuracy is grouped by passage; latency by stretch of the run, as it comes in spells."""
    items: dict[str, Items] = defaultdict(dict)
    for place, outcome in enumerate(outcomes if any(o.answer is not None for o in outcomes) else ()):
        key = outcome.id, outcome.question, outcome.passage
        items["f1"][key] = outcome.passage, 100 * exact_and_f1(prediction(outcome), outcome.gold)[1], 1
        if outcome.gold:
            items["has_answer_f1"][key] = items["f1"][key]
        if isinstance(outcome, Record) and not outcome.error:
            items["latency_avg_ms"][key] = str(place * SECTIONS // len(outcomes)), max(0, latency_ms(outcome)), 1
    for outcome in outcomes:
        if isinstance(outcome, Comparison) and outcome.typed_answer is not None:
            f1 = exact_and_f1(outcome.typed_answer, outcome.gold)[1]
            items["typed_f1"][outcome.id, outcome.question, outcome.passage] = outcome.passage, 100 * f1, 1
    for outcome in outcomes if any(outcome.transcript for outcome in outcomes) else ():
        if outcome.transcript is not None and not outcome.error:
            errors, words = word_errors(outcome.question, outcome.transcript)
            items["wer"][outcome.id, outcome.question] = outcome.passage, 100 * errors, words
    return dict(items)


def clip_items(records: Sequence[Any]) -> dict[str, Items]:
    items: dict[str, Items] = defaultdict(dict)
    for record in (record for record in records if not record.error):
        key = record.id, record.content
        if isinstance(record, Reconstructed):
            for name, score in record.scores.items():
                items[name][key] = record.group, score, 1
        elif isinstance(record, Classified):
            items["accuracy"][key] = record.group, 100.0 * (record.label == record.predicted), 1
        elif isinstance(record, Transcribed) and record.split == "test":
            length = len(record.text)
            items["cer"][key] = record.group, 100 * length * jiwer.cer(record.text, record.transcript), length
    return dict(items)
