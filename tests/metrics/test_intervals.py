import numpy as np
import pytest
from scipy import signal, stats

from speechsquad.metrics.intervals import mean_interval, percentile_interval, ratio_interval, supports


def covers(bounds, truth):
    return bounds.get("x_low", -np.inf) <= truth <= bounds.get("x_high", np.inf)


@pytest.mark.parametrize(("percent", "count"), [(90, 29), (95, 59), (99, 299)])
def test_the_sample_that_a_percentile_needs(percent, count):
    assert supports(percent, count) and not supports(percent, count - 1)


@pytest.mark.parametrize("memory", [0, 0.9])
def test_latency_intervals_cover_the_truth_also_when_slow_questions_come_in_spells(memory):
    random = np.random.default_rng(1)
    noise = random.standard_normal((400, 1100)) * np.sqrt(1 - memory**2)
    runs = 100 + 10 * signal.lfilter([1], [1, -memory], noise)[:, 100:]
    assert 0.92 < np.mean([covers(mean_interval("x", run), 100) for run in runs]) < 0.995
    for percent in (50, 95):
        truth = stats.norm.ppf(percent / 100, 100, 10)
        assert 0.88 < np.mean([covers(percentile_interval("x", run, percent), truth) for run in runs]) < 0.995


def test_a_bound_beyond_the_sample_is_absent():
    assert set(percentile_interval("x", np.arange(20.0), 99)) == {"x_low"}


def test_accuracy_is_resampled_by_passage():
    scores, ones = np.repeat(np.arange(20) % 2, 25), np.ones(500)
    together = ratio_interval("x", scores, ones, [str(i // 25) for i in range(500)])
    apart = ratio_interval("x", scores, ones, [str(i) for i in range(500)])
    assert together["x_high"] - together["x_low"] > 3 * (apart["x_high"] - apart["x_low"])
