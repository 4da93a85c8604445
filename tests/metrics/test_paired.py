"""The intervals, on simulated data whose truth is known."""

import numpy as np
import pytest

from speechsquad.metrics.opinion import Rating, careless_raters, mos_figures
from speechsquad.metrics.paired import between_runs, paired
from speechsquad.results.report.charts import pareto_front

TRIALS = 400


def coverage(simulate, truth):
    found = [simulate(np.random.default_rng(seed)) for seed in range(TRIALS)]
    return np.mean([abs(difference.value - truth) <= difference.half_width for difference in found])


def items(groups, values, sizes=None):
    return {key: (str(groups[key]), values[key], 1 if sizes is None else sizes[key]) for key in range(len(groups))}


def answers(random):
    """Right or wrong, with some passages harder to hear than others. One in ten right answers is lost."""
    passages = random.integers(60, size=200)
    right = random.random(200) < 0.8
    lost = random.random(200) < random.beta(1, 9, 60)[passages]
    return paired(items(passages, 100.0 * (right & ~lost)), items(passages, 100.0 * right))


def clips(random):
    """Eight speakers of unequal share, each with a gain of its own."""
    speakers = random.choice(8, 100, p=np.arange(3, 11) / 52)
    base = random.normal(3, 0.6, 100)
    return paired(
        items(speakers, base + random.normal(0.2, 0.1, 8)[speakers] + random.normal(0, 0.1, 100)), items(speakers, base)
    )


def word_errors(random):
    words, passages = random.integers(4, 20, 150), random.integers(50, size=150)
    return paired(*(items(passages, 100.0 * random.binomial(words, rate), words) for rate in (0.12, 0.07)))


def drifting_runs(random):
    cost = random.exponential(100, 30)
    runs = (
        [items(cost, cost + extra + random.normal(0, 8) + random.normal(0, 5, 30)) for _ in range(4)]
        for extra in (10, 0)
    )
    return between_runs(*runs)


@pytest.mark.parametrize(("simulate", "truth"), [(answers, -8), (clips, 0.2), (word_errors, 5), (drifting_runs, 10)])
def test_a_known_difference_is_covered_about_95_times_in_100(simulate, truth):
    assert 0.92 <= coverage(simulate, truth) <= 0.98


def test_only_the_shared_items_count():
    assert paired(items([0, 1, 2, 3], [5, 6, 7, 99]), items([0, 1, 2], [4, 5, 6])).value == 1


def test_the_mos_interval_allows_for_raters_and_clips():
    covered = 0
    for seed in range(TRIALS):
        random = np.random.default_rng(seed)
        scores = (
            3 + random.normal(0, 0.4, (10, 1)) + random.normal(0, 0.4, 15) + random.normal(0, 0.5, (10, 15))
        ).round()
        figures = mos_figures([Rating(str(r), str(c), int(s)) for (r, c), s in np.ndenumerate(scores.clip(1, 5))])
        covered += figures["mos_low"] <= 3 <= figures["mos_high"]
    assert 0.92 <= covered / TRIALS <= 0.99


def test_raters_are_screened():
    given = {"good": (2, 1), "inattentive": (5, 1), "deaf": (2, 5)}
    ratings = [
        Rating(name, clip, score) for name, scores in given.items() for clip, score in zip("ak", scores, strict=True)
    ]
    removed = careless_raters([*ratings, Rating("hasty", "x", 3)], {"a": 2}, {"k": [1, 2]})
    assert set(removed) == {"inattentive", "deaf", "hasty"}


def test_the_pareto_front():
    assert pareto_front([(50, 70), (40, 70), (90, 80), (95, 75), (40, 60)]) == [(40, 70), (90, 80)]
