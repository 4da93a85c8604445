import signal

import psutil
import pytest

from speechsquad.metrics.benchmark import generator_at_fault
from speechsquad.processes import child
from tests.support import Counting, answering, sound, text


@pytest.mark.punctual
def test_workers_share_the_streams_and_ask_each_question_once(measure):
    server = Counting(lambda _: (text(), 0.05, sound(10)))
    figures = measure(server, streams=7, questions=20, workers=3, channels=5)
    assert [record.id for record in measure.measured] == [str(number) for number in range(20)]
    assert {record.worker for record in measure.records} == {0, 1, 2}
    assert (server.most, len(server.peers)) == (7, 5) and figures["streams_in_flight"] > 6.6


@pytest.mark.parametrize(("number", "how"), [(signal.SIGKILL, "status -9"), (signal.SIGSTOP, "silent for 3 s")])
def test_a_lost_worker_makes_the_run_invalid_and_does_not_hang_it(measure, number, how):
    struck = []

    def strike():
        if not struck:
            struck.append(next(p for p in psutil.Process().children() if "speechsquad.loadgen" in p.cmdline()))
            struck[0].send_signal(number)

    figures = measure(
        answering(text(), sound(10)), streams=4, questions=24, workers=2, lost_after_s=3, on_measured=strike
    )
    assert (figures["valid"], figures["lost_workers"]) == (False, 1) and how in figures["invalid_reasons"]
    assert 12 <= figures["answered"] < 24 and not struck[0].is_running()


@pytest.mark.parametrize(("answer_ms", "streams", "seconds"), [(1900, 250, 1), (60_000, 2, 0.25), (100, 2, 3)])
def test_the_instant_server_answers_whole_also_past_the_flow_control_window(measure, answer_ms, streams, seconds):
    with child("speechsquad.loadgen.instant", str(answer_ms)) as server:
        address = server.stdout.readline().decode().strip()
        figures = measure(address, streams=streams, questions=streams, seconds=seconds)
    assert (figures["answered"], figures["all_failed"], figures["inaudible"]) == (streams, 0, 0)
    for record in measure.measured:
        assert sum(length for _, length in record.packets) == pytest.approx(answer_ms / 1000)
        assert record.packets[0][0] > record.last_sent_s


def test_a_worker_with_more_than_it_can_send_blames_itself_and_not_the_server(measure):
    with child("speechsquad.loadgen.instant", "100") as server:
        address = server.stdout.readline().decode().strip()
        figures = measure(address, streams=10_000, questions=2000, seconds=0.5, workers=1, timeout_s=120)
    assert generator_at_fault(figures | {"streams": 10_000}) and not figures["valid"] and figures["all_failed"] == 0
