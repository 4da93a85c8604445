from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechsquad.metrics.benchmark import benchmark_figures, counted_percentile
from speechsquad.metrics.tally import Tally
from speechsquad.records import Record


def figures_of(records, streams):
    return benchmark_figures(Tally(records), streams)


def record(number, start, latency_s=0.1, **more):
    """A question of 2 s whose stream lasts 2.5 s."""
    fields = {
        "id": str(number),
        "passage": "p",
        "question": "Who?",
        "gold": ("Ada",),
        "answer": "Ada",
        "number": number,
        "audio_s": 2,
        "trailing_silence_s": 0.3,
        "started_s": start,
        "last_sent_s": start + 2,
        "ended_s": start + 2.5,
        "packets": [(start + 2 + latency_s, 1)],
        "audible_after_s": 0.05,
        "send_lag_ms": [1.0],
    }
    return Record(**fields | more)


def test_each_latency_has_its_own_start_and_end():
    records = [record(0, 0, 0.1), record(1, 2.5, 0.2), record(2, 5, 0.4, answer="")]
    expected = {
        "latency_avg_ms": 700 / 3,
        "latency_p50_ms": 200,
        "latency_p90_ms": 360,
        "answer_latency_p50_ms": 150,
        "audible_latency_p50_ms": 250,
        "speech_end_latency_p50_ms": 500,
        "complete_p95_ms": 500,
        "abstain_percent": 100 / 3,
        "questions_per_s": 0.4,
        "rtfx": 0.8,
        "latency_p90_supported": False,
        "valid": True,
    }
    figures = figures_of(records, streams=1)
    assert {key: figures[key] for key in expected} == pytest.approx(expected)
    assert "asr_p50_ms" not in figures


def test_unmeasured_questions_hold_the_load_and_are_in_no_latency():
    held = [record(None, start, 9) for start in (-1, 1.5)]
    figures = figures_of([*held, record(0, 0)], streams=2)
    assert (figures["latency_p99_ms"], figures["questions_per_s"]) == pytest.approx((100, 0.8))
    assert figures["valid"]
    assert "1.0 of 2 streams" in figures_of([record(0, 0)], streams=2)["invalid_reasons"]


@pytest.mark.parametrize(("lag_ms", "latency_s", "valid"), [(19, 0.1, True), (21, 0.1, False), (21, 0.45, True)])
def test_lag_must_pass_both_limits_to_spoil_a_run(lag_ms, latency_s, valid):
    for lag in ({"send_lag_ms": [lag_ms]}, {"receive_lag_ms": lag_ms}):
        assert figures_of([record(0, 0, latency_s, **lag)], streams=1)["valid"] is valid


def test_a_failure_outside_the_measured_questions_still_spoils_the_run():
    figures = figures_of([record(None, -3, error="INTERNAL: oops"), record(0, 0)], streams=1)
    assert (figures["failed"], figures["valid"]) == (0, False)


def test_a_repeated_question_is_scored_once_by_its_first_outcome_but_every_abstention_counts():
    again = [record(number, 2.5 * number, id="0", answer="") for number in (3, 2)]
    figures = figures_of([*again, record(0, 0), record(1, 2.5, answer="Bob")], streams=1)
    assert (figures["f1"], figures["distinct_questions"], figures["abstain_percent"]) == (50, 2, 50)


@given(st.permutations([record(n if n % 5 else None, n, n % 7 / 10, id=str(n % 9), worker=n % 2) for n in range(24)]))
def test_the_order_in_which_records_were_written_changes_no_figure(records):
    assert figures_of(records, None) == figures_of(sorted(records, key=lambda r: r.started_s), None)


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(0, 100))
def test_a_percentile_of_counts_is_that_of_the_values(values, percent):
    assert counted_percentile(Counter(values), percent) == pytest.approx(np.percentile(values, percent))
