import itertools
import threading
import time

import numpy as np
import pytest
from scipy import stats

from speechsquad.loadgen.arrivals import poisson_times
from speechsquad.loadgen.plan import Poisson
from tests.support import Counting, answering, sound, text

pytestmark = pytest.mark.punctual


def times(rate, seed, count):
    return np.array(list(itertools.islice(poisson_times(rate, seed), count)))


def test_arrivals_are_seeded_and_exponential():
    assert times(5, 1, 9).tolist() == times(5, 1, 9).tolist() != times(5, 2, 9).tolist()
    assert stats.kstest(np.diff(times(5, 1, 5000)), "expon", (0, 1 / 5)).pvalue > 0.01


@pytest.mark.parametrize("workers", [1, 2])
def test_an_open_loop_keeps_its_schedule_however_slow_the_server(measure, workers):
    figures = measure(answering(text(), 0.5, sound(10)), arrivals=Poisson(20, 3, 1000), questions=30, workers=workers)
    planned = times(20, 3, 500)
    for worker in range(workers):
        starts = sorted(record.started_s for record in measure.records if record.worker == worker)
        assert np.median(np.abs(np.diff(starts) - np.diff(planned[worker::workers][: len(starts)]))) < 0.01
    assert (figures["questions"], figures["queue_p95_ms"]) == (30, 0)
    assert 500 <= figures["latency_p50_ms"] < 560 and figures["streams_in_flight"] > 8


def test_time_queued_in_the_client_is_reported_and_counts_as_latency(measure):
    server = Counting(lambda _: (text(), 0.5, sound(10)))
    figures = measure(server, arrivals=Poisson(10, 0, 1), questions=8, seconds=0.05)
    assert server.most == 1 and figures["queue_p50_ms"] > 1500 and figures["send_lag_p99_ms"] < 100
    assert figures["latency_p50_ms"] - figures["queue_p50_ms"] == pytest.approx(525, abs=30)
    assert "questions come faster than answers" in figures["invalid_reasons"]


def test_a_duration_bounds_when_measured_questions_start(measure):
    measure(answering(text(), sound(10)), questions=None, duration_s=1.5)
    measured = measure.measured
    assert [record.number for record in measured] == list(range(len(measured)))
    assert 1.1 < measured[-1].started_s - measured[0].started_s <= 1.51


def test_a_closed_loop_is_full_before_the_first_measured_question_and_until_the_last(measure):
    one_core = threading.Lock()

    def handler(requests, context):
        list(requests)
        with one_core:
            time.sleep(0.1)
        yield from (text(), sound(10))

    figures = measure(handler, streams=8, questions=8)
    # Eight questions of 100 ms take 800 ms a round, of which 250 ms are speech.
    assert figures["latency_p50_ms"] == pytest.approx(560, abs=60) and figures["streams_in_flight"] > 7.8
    assert figures["questions_per_s"] == pytest.approx(10, rel=0.08)
