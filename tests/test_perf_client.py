import json
import re
import sys
from pathlib import Path

import pytest

from speechsquad import wire
from speechsquad.audiofiles import read_audio
from tests.command import run
from tests.support import Counting, mpirun, scripted, short_recordings, sound, text

CLIENT = [Path(sys.executable).with_name("squad_perf_client")]
TIMINGS = wire.Response(metadata=wire.Meta(component_timing={"tracing.speech_squad.asr_latency": 7}))


@pytest.fixture
def client(tmp_path):
    short_recordings(tmp_path, count=6)

    def client(*flags, command=CLIENT, status=0, together=1):
        server = Counting(lambda _: (text("Ada", "Who?"), 0.3, sound(200), sound(100), TIMINGS), together)
        with scripted(server) as address:
            files = (
                "--squad_questions_json=m.jsonl",
                "--squad_dataset_json",
                "squad.json",
                f"--speech_squad_uri={address}",
            )
            result = run(tmp_path, *files, *flags, command=command, status=status)
        return server, result.stdout + result.stderr

    return client


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.punctual
def test_the_report_and_the_files(client, tmp_path):
    server, report = client("--num_parallel_requests=3", "--num_iterations=2", together=3)
    assert (server.calls, server.most) == (12, 3)
    median = re.search(r"Client Latency \(ms\):\n\s+Median\s+90th\s+95th\s+99th\s+Avg\n\s+(\S+)", report)[1]
    assert 300 <= float(median) < 360 and "tracing.speech_squad.asr_latency:7 ms" in report
    assert "Total audio processed: 3 sec." in report and "Number of failed audio clips: 0" in report
    folder = tmp_path / "final_results"
    assert json.loads((folder / "squad_answers.json").read_text()) == {f"q{number}": "Ada" for number in range(6)}
    assert lines(folder / "squad_question.json") == [{"audio_filepath": "clip.wav", "text": "Who?"}] * 12
    last = lines(folder / "squad_output_wave.json")[-1]
    assert last["synthesized_audio_path"] == str(folder / "11.wav") and float(*last["latencies"]) < 200
    assert read_audio(folder / "11.wav").seconds == pytest.approx(0.3)


@pytest.mark.parametrize("flag", ["--notrue_concurrency", "--true_concurrency=false"])
def test_without_true_concurrency_a_stream_does_not_wait_for_its_answer(client, tmp_path, flag):
    server, _ = client(flag, "--noprint_results", together=2)
    assert server.calls == 6 and server.most > 1 and not (tmp_path / "final_results").exists()


def test_a_bad_flag_is_named(client):
    assert "--chunk_duration_ms=0" in client("--chunk_duration_ms=0", status=1)[1]


def test_under_mpi_each_rank_has_its_folder_and_the_report_is_pooled(client, tmp_path):
    server, report = client("--num_parallel_requests=4", command=[*mpirun(2), *CLIENT], together=4)
    assert (server.calls, server.most, report.count("Final Report")) == (6, 4, 1)
    rows = [lines(tmp_path / f"final_results/proc{rank}/squad_output_wave.json") for rank in (0, 1)]
    assert sorted(row["qid"] for row in rows[0] + rows[1]) == [f"q{number}" for number in range(6)]
    assert (
        all("proc1" in (path := row["synthesized_audio_path"]) and Path(path).exists() for row in rows[1]) and rows[1]
    )


def test_percentiles_follow_nvidias_rule():
    from speechsquad.perf_client import nvidia_percentiles

    assert nvidia_percentiles(range(20, 0, -1)) == [11, 19, 20, 20]
