import json

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechsquad.tasks.parts.search import most_that_pass
from tests.command import summary
from tests.support import Counting, mlflow_runs, scripted, short_recordings, sound, text

FINE = (text(), sound(100))


@given(st.integers(0, 300), st.integers(1, 300), st.integers(1, 300), st.sampled_from([0, 0.1]))
def test_the_search_brackets_any_capacity_and_tries_no_load_twice(capacity, start, up_to, precision):
    tried = []
    good, bad = most_that_pass(lambda streams: tried.append(streams) or streams <= capacity, start, up_to, precision)
    assert len(set(tried)) == len(tried) <= 20 and all(1 <= streams <= up_to for streams in tried)
    if bad is None:
        assert good == up_to <= capacity
    else:
        assert good <= capacity < bad <= good + max(1, precision * good)


def refuse():
    yield text()
    raise grpc.RpcError


@pytest.mark.parametrize(
    ("overloaded", "limit"),
    [
        (lambda: (text(), 0.4, sound(100)), "p95_ms"),
        (lambda: (text("a guess"), sound(100)), "f1_drop"),
        (lambda: (*FINE, 0.2, sound(100)), "gap_percent"),
        (lambda: (*FINE, 0.7), "complete_p95_ms"),
        (refuse, "failed"),
    ],
    ids=["latency", "f1", "gaps", "complete", "failures"],
)
@pytest.mark.punctual
def test_a_known_capacity_is_found_with_the_limit_that_bound_it(tmp_path, overloaded, limit):
    with scripted(Counting(lambda streams: FINE if streams <= 5 else overloaded())) as address:
        limits = "task.p95_ms=300", "task.complete_p95_ms=600"
        found = summary(
            tmp_path, "task=capacity", f"target={address}", "questions=8", *limits, *short_recordings(tmp_path)
        )
    assert (found["max_streams"], found["next_streams"], found["streams"]) == (5, 6, 5)
    assert found["bound_by"].startswith(limit)
    runs = {name.removesuffix(" (invalid)"): run for name, run in mlflow_runs(tmp_path)[1].items()}
    probes = [runs.pop(f"streams={streams}") for streams in (4, 5, 6, 8)]
    (search,) = runs.values()
    assert {probe.data.tags["mlflow.parentRunId"] for probe in probes} == {search.info.run_id}
    assert search.data.metrics["max_streams"] == 5


@pytest.mark.punctual
def test_calibration_reports_a_ceiling_an_error_and_usage_series(tmp_path):
    words = "task=calibrate", "streams=20", "task.up_to=40", "task.error_p99_ms=500", "load.duration_s=2"
    found = summary(tmp_path, *words, *short_recordings(tmp_path, seconds=1))
    probe = json.loads((tmp_path / "run/probes/40/summary.json").read_text())
    assert (found["max_streams"], found["bound_by"]) == (40, "up_to") and "f1" not in found
    assert found["error_p99_ms"] == probe["latency_p99_ms"] > 0
    client, runs = mlflow_runs(tmp_path)
    for series in ("service_cpu_cores", "service_memory_mb", "generator_cpu_cores", "generator_memory_mb"):
        history = client.get_metric_history(runs["streams=40"].info.run_id, series)
        assert len({point.step for point in history}) >= 3 and max(point.value for point in history) > 0
