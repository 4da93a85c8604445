"""The generator against servers whose behaviour is known. A delay is only ever a floor: the bounds above are loose."""

import itertools
import socket
import threading
import time

import grpc
import psutil
import pytest

from speechsquad import wire
from speechsquad.errors import Problem
from tests.support import answering, sound, text

pytestmark = pytest.mark.punctual


def test_chunks_leave_when_their_last_sample_is_captured(measure):
    arrivals = []

    def handler(requests, context):
        config, began = next(requests).speech_squad_config, time.monotonic()
        arrivals.append((config.squad_context, [(len(r.audio_content), time.monotonic() - began) for r in requests]))
        yield from (text(), sound(10))

    figures = measure(handler, streams=1, questions=3)
    assert [passage for passage, _ in arrivals[:4]] == [f"passage {i}" for i in (3, 0, 1, 2)]
    sizes, times = zip(*arrivals[3][1], strict=True)
    assert sizes == (3200, 3200, 1600) and times == pytest.approx((0.1, 0.2, 0.25), abs=0.04)
    assert (figures["questions"], figures["f1"]) == (3, 100)


def test_text_does_not_stop_the_clock(measure):
    figures = measure(answering(text(), 0.12, sound(100)))
    assert 120 <= figures["latency_p50_ms"] < 170
    assert figures["speech_end_latency_p50_ms"] == pytest.approx(figures["latency_p50_ms"] + 50)
    assert figures["streams_in_flight"] > 2.85 and figures["early"] == 0


@pytest.mark.parametrize(("wait_s", "percent"), [(0.13, 0), (0.35, 100)])
def test_a_gap_is_a_wait_that_outlasts_all_the_audio_before_it(measure, wait_s, percent):
    assert measure(answering(text(), sound(100), sound(100), wait_s, sound(100)))["gap_percent"] == percent


def test_silence_sent_first_shows_in_the_audible_latency(measure):
    figures = measure(answering(text(), sound(2000, level=0), 1.5, sound(100)), questions=3)
    assert figures["audible_latency_p50_ms"] - figures["latency_p50_ms"] == pytest.approx(2000)


def test_an_early_answer_and_its_gap(measure):
    def handler(requests, context):
        yield from (text(), sound(50))
        list(requests)
        yield sound(50)

    figures = measure(handler)
    assert (figures["early"], figures["latency_p99_ms"], figures["gap_percent"], figures["cut_short"]) == (6, 0, 100, 0)


def test_a_server_that_answers_and_hangs_up_before_the_question_ends(measure):
    figures = measure(lambda *_: iter([text(), sound(50)]), streams=8, questions=400)
    assert (figures["failed"], figures["answered"], figures["early"]) == (0, 400, 400)
    assert not figures["valid"] and "the server ended 400 stream(s) before" in figures["invalid_reasons"]
    assert "held back" not in figures["invalid_reasons"] and figures["rtfx"] <= 8


def test_every_third_stream_is_aborted(measure):
    count = itertools.count(1)

    def handler(requests, context):
        list(requests)
        yield text()
        if next(count) % 3 == 0:
            context.abort(grpc.StatusCode.INTERNAL, "scripted")
        time.sleep(0.05)
        yield sound(10)

    figures = measure(handler, streams=1)
    assert (figures["failed"], figures["answered"], figures["valid"]) == (2, 4, False)
    assert figures["f1"] == pytest.approx(200 / 3) and figures["latency_avg_ms"] >= 50
    assert "INTERNAL: scripted" in figures["invalid_reasons"]


def test_a_stream_that_breaks_off_is_a_gap(measure):
    def handler(requests, context):
        passage = list(requests)[0].speech_squad_config.squad_context  # noqa: RUF015
        yield from (text(), sound(500))
        if passage == "passage 1":
            time.sleep(0.05)
            context.abort(grpc.StatusCode.INTERNAL, "scripted")

    figures = measure(handler, questions=4)
    assert (figures["failed"], figures["gap_percent"]) == (1, 25)


@pytest.mark.parametrize(
    ("handler", "message"),
    [
        (lambda _, context: context.abort(grpc.StatusCode.INTERNAL, "scripted"), "in a row failed.*INTERNAL: scripted"),
        (answering(text()), "no audio"),
        (answering(2.0), "answered no question.*timeout_s=0.5"),
    ],
)
def test_a_hopeless_server_ends_the_run_with_the_cause(measure, handler, message):
    with pytest.raises(Problem, match=message):
        measure(handler, timeout_s=0.5)


def test_a_server_that_is_not_there(measure):
    with socket.socket() as closed, pytest.raises(Problem, match=r"No gRPC server answered at 127\.0\.0\.1"):
        closed.bind(("127.0.0.1", 0))
        measure(f"127.0.0.1:{closed.getsockname()[1]}", timeout_s=0.5)


def test_progress_renews_the_timeout(measure):
    assert measure(answering(text(), *[sound(400), 0.3] * 4), timeout_s=0.6, questions=3)["failed"] == 0


@pytest.mark.parametrize("timings", [{}, {wire.STAGE_TIMINGS["qa"]: 7}])
def test_timings_may_be_missing_and_never_replace_the_text(measure, timings):
    figures = measure(answering(text("Ada"), sound(10), wire.Response(metadata=wire.Meta(component_timing=timings))))
    assert (figures["answered"], figures["abstain_percent"]) == (6, 0)
    assert figures.get("qa_p50_ms") == (7 if timings else None) and "asr_p50_ms" not in figures


def test_audio_with_no_text_is_no_right_abstention(measure):
    figures = measure(answering(sound(10)))
    assert "f1" not in figures and "no text" in figures["invalid_reasons"]


@pytest.mark.parametrize(("sent", "right", "wrong"), [("<i2", "int16", "float32"), ("<f4", "float32", "int16")])
def test_the_wrong_sample_format_fails_the_run_and_names_the_setting(measure, sent, right, wrong):
    data = sound(200, dtype=sent).audio_content
    handler = answering(text(), wire.Response(audio_content=data[:4411]), wire.Response(audio_content=data[4411:]))
    measure(handler, answer_format=right)
    assert sum(length for _, length in measure.records[0].packets) == pytest.approx(0.2)
    with pytest.raises(Problem, match=f"answer_format={right}"):
        measure(handler, answer_format=wrong)


def test_a_starved_generator_says_so(measure):
    done = threading.Event()

    def starve():
        while not done.wait(0.02):
            for child in psutil.Process().children():
                if "speechsquad.loadgen" in child.cmdline():
                    child.suspend()
                    time.sleep(0.08)
                    child.resume()

    starver = threading.Thread(target=starve)
    count = itertools.count(1)

    def on_measured():
        if (measured := next(count)) == 1:
            starver.start()
        elif measured == 9:
            done.set()
            starver.join()

    figures = measure(answering(text(), sound(10)), on_measured=on_measured, questions=9)
    assert not figures["valid"] and "the load generator was" in figures["invalid_reasons"]


def test_a_server_that_does_not_read_is_backpressure_and_not_lag(measure):
    def handler(requests, context):
        time.sleep(4)
        list(requests)
        yield from (text(), sound(10))

    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    figures = measure(handler, options=small_window, seconds=3, streams=1, questions=1)
    assert figures["backpressure_p99_ms"] > 900 > figures["send_lag_p99_ms"] and figures["latency_p50_ms"] > 950
