"""From listeners' ratings to a Mean Opinion Score, after ITU-T P.808."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from speechsquad.metrics import Figures

MAX_KNOWN_MISSED = 0.25  # good listeners disagree now and then


@dataclass(frozen=True)
class Rating:
    rater: str
    clip: str
    score: int


def careless_raters(
    ratings: Sequence[Rating], attention: Mapping[str, int], known: Mapping[str, Sequence[int]]
) -> dict[str, str]:
    """Why each is left out. `attention` has the score that a clip asks for, and `known` those that a clip deserves."""
    by_rater = defaultdict(list)
    for rating in ratings:
        by_rater[rating.rater].append(rating)
    removed = {}
    for rater, own in by_rater.items():
        obeyed = [rating.score == attention[rating.clip] for rating in own if rating.clip in attention]
        agreed = [rating.score in known[rating.clip] for rating in own if rating.clip in known]
        if not obeyed or not agreed:
            removed[rater] = "rated no attention item, or no known-answer item"
        elif not all(obeyed):
            removed[rater] = "missed an attention item"
        elif 1 - np.mean(agreed) > MAX_KNOWN_MISSED:
            removed[rater] = "missed the known answers"
    return removed


def mos_figures(ratings: Sequence[Rating]) -> Figures:
    """The interval allows for both who rated and what was rated: the variance is clustered in those two ways."""
    repeated = defaultdict(list)
    for rating in ratings:
        repeated[rating.rater, rating.clip].append(rating.score)
    scores = np.array([np.mean(given) for given in repeated.values()])
    raters, clips = (np.unique(names, return_inverse=True)[1] for names in zip(*repeated, strict=True))
    mos, counts = float(scores.mean()), [int(raters.max()) + 1, int(clips.max()) + 1]
    figures: Figures = {"mos": mos, "mos_ratings": len(scores), "mos_raters": counts[0], "mos_clips": counts[1]}
    if min(counts) < 2 or not scores.var():
        return figures

    def variance(clusters: np.ndarray) -> float:
        sums = np.bincount(clusters, scores - mos)
        return float(sums @ sums) * len(sums) / (len(sums) - 1) / len(scores) ** 2

    by_rater, by_clip, alone = map(variance, (raters, clips, np.arange(len(scores))))
    half = scipy.special.stdtrit(min(counts) - 1, 0.975) * math.sqrt(
        max(by_rater + by_clip - alone, by_rater, by_clip, alone)
    )
    return figures | {"mos_low": max(1.0, float(mos - half)), "mos_high": min(5.0, float(mos + half))}
