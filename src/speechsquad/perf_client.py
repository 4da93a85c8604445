"""`squad_perf_client`: NVIDIA's flags, files and report, on our generator."""

import json
import signal
import sys
import tempfile
from collections.abc import Iterable, Sequence
from io import TextIOWrapper
from itertools import pairwise
from pathlib import Path
from typing import cast

from absl import flags

from speechsquad.data.manifest import Recording, read_manifest
from speechsquad.data.squad import read_squad
from speechsquad.errors import Problem, cause
from speechsquad.files import write_json, write_whole
from speechsquad.loadgen import mpi
from speechsquad.loadgen.generator import generate
from speechsquad.loadgen.plan import OnePass, Plan, Server
from speechsquad.metrics.benchmark import benchmark_figures
from speechsquad.metrics.squad import prediction
from speechsquad.metrics.tally import Tally, latency_ms
from speechsquad.records import RECORDS, Record, first_of_each, read_records
from speechsquad.tasks.parts.tape import Tape

CLIENT_LATENCY = "Client Latency"

FLAGS = flags.FLAGS
flags.DEFINE_string("squad_questions_json", "questions.json", "The manifest: lines of id and audio_filepath")
flags.DEFINE_string("squad_dataset_json", "dev-v2.0.json", "The SQuAD file")
flags.DEFINE_string("speech_squad_uri", "localhost:50051", "The server")
flags.DEFINE_integer("num_parallel_requests", 1, "Streams, over all MPI ranks", 1, 100_000)
flags.DEFINE_integer("num_iterations", 1, "Times that each file is asked", 1, 100_000)
flags.DEFINE_integer("chunk_duration_ms", 800, "Audio in each message", 10, 10_000)
flags.DEFINE_bool("true_concurrency", True, "False frees a stream when its question is sent, not when it is answered")
flags.DEFINE_integer(
    "offset_duration", -1, "Microseconds between the streams' starts; -1 spreads them over a chunk", -1
)
flags.DEFINE_integer("channel_num", -1, "gRPC channels on each rank; -1 is one for each 100 streams", -1, 10_000)
flags.DEFINE_integer("executor_count", 0, "Worker processes on each rank; 0 is as many as the load needs", 0, 1024)
flags.DEFINE_bool("print_results", True, "Print each question and answer, and write the output files")
flags.DEFINE_string("output_root_folder", "./final_results", "For the three files below, and the answers' audio")
flags.DEFINE_string("answer_output_filename", "squad_answers.json", "One object from id to answer")
flags.DEFINE_string("question_output_filename", "squad_question.json", "What was heard in each recording")
flags.DEFINE_string("output_wave_filename", "squad_output_wave.json", "Each answer, its audio file and its timing")
flags.DEFINE_enum("answer_format", "float32", ["float32", "int16"], "The samples that the server sends")


def main() -> None:
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # a terminal may not show every name
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        mpi.join()
        if {"-h", "-help", "--help"} & set(sys.argv):
            print(f"{__doc__}\n{FLAGS.module_help(__name__)}")
        else:
            sys.exit(_run(FLAGS(sys.argv)))
    except flags.Error as error:
        sys.exit(f"Error: {error}")
    except (Problem, OSError) as error:
        sys.exit(f"Error: {cause(error)}")
    except KeyboardInterrupt:
        sys.exit(130)


def _run(words: list[str]) -> int:
    if len(words) > 1:
        raise Problem(f"{words[1]!r} is not a flag; see --help")
    streams, ranks = FLAGS.num_parallel_requests, mpi.ranks()
    if streams < ranks:
        raise Problem(f"--num_parallel_requests must be at least the {ranks} MPI ranks")
    questions = {question.id: question for question in read_squad(Path(FLAGS.squad_dataset_json))}
    recordings = read_manifest(Path(FLAGS.squad_questions_json), questions)
    root = Path(FLAGS.output_root_folder).absolute()
    folders = tuple(root / f"proc{rank}" for rank in range(ranks)) if ranks > 1 else (root,)
    for folder in folders if FLAGS.print_results else ():
        folder.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryFile() as audio, tempfile.TemporaryDirectory() as scratch:
        spoken = Tape(audio).add([questions[id] for id in recordings], recordings)
        offset_us = 1000 * FLAGS.chunk_duration_ms / streams if FLAGS.offset_duration < 0 else FLAGS.offset_duration
        plan = Plan(
            Server(FLAGS.speech_squad_uri, answer_format=FLAGS.answer_format),
            OnePass(streams, offset_us / 1e6, FLAGS.true_concurrency),
            FLAGS.chunk_duration_ms,
            measured=spoken,
            fillers=[],
            questions=len(spoken) * FLAGS.num_iterations,
            channels=FLAGS.channel_num * ranks if FLAGS.channel_num > 0 else None,
            answer_folders=folders if FLAGS.print_results else (),
        )
        print("Generating load...", flush=True)
        faults = generate(plan, audio, Path(scratch), FLAGS.executor_count or None)
        records = sorted(read_records(Path(scratch) / RECORDS, Record), key=lambda record: record.number or 0)

    if FLAGS.print_results:
        for rank, folder in enumerate(folders):
            _write_results(folder, [record for record in records if record.worker % ranks == rank], recordings)
    figures = benchmark_figures(Tally(records), None, faults, steady=False)
    if not figures["answered"]:
        raise Problem(f"No question was answered: {figures['invalid_reasons']}")
    _report(records)
    for key in ("exact", "f1", "gap_percent", "send_lag_p99_ms"):
        print(f"{key}: {figures[key]:.2f}" if key in figures else f"{key}: not measured")
    print("Valid" if figures["valid"] else f"INVALID: {figures['invalid_reasons']}")
    return int(bool(faults))


def _write_results(folder: Path, records: Sequence[Record], recordings: dict[str, Recording]) -> None:
    answered = [record for record in records if not record.error]
    for record in answered:
        print(f"File: {recordings[record.id].path}\nSQUAD question: {record.transcript}\nSQUAD answer: {record.answer}")
    write_json(folder / FLAGS.answer_output_filename, {r.id: prediction(r) for r in first_of_each(records)})
    heard = ({"audio_filepath": str(recordings[r.id].path), "text": r.transcript} for r in answered)
    spoken = (
        {
            "qid": record.id,
            "text": record.answer,
            "synthesized_audio_path": str(folder / f"{record.number}.wav"),
            "latencies": [f"{1000 * (later - earlier):f}" for (earlier, _), (later, _) in pairwise(record.packets)],
        }
        for record in answered
    )
    for name, lines in ((FLAGS.question_output_filename, heard), (FLAGS.output_wave_filename, spoken)):
        write_whole(folder / name, "".join(json.dumps(line) + "\n" for line in lines).encode())


def _report(records: Sequence[Record]) -> None:
    answered = [record for record in records if not record.error]
    keys = sorted({key for record in answered for key in record.timings_ms})
    series = {key: [record.timings_ms[key] for record in answered if key in record.timings_ms] for key in keys}
    series[CLIENT_LATENCY] = [max(0, latency_ms(record)) for record in answered]
    for name, values in series.items():
        print(f"{'-' * 59}\n {name} (ms):\n\t\tMedian\t\t90th\t\t95th\t\t99th\t\tAvg")
        print("".join(f"\t\t{value:.5g}" for value in (*nvidia_percentiles(values), sum(values) / len(values))))
    run_s = max(_span_s(r for r in records if r.worker == worker) for worker in {r.worker for r in records})
    audio_s = sum(record.audio_s for record in answered)
    print("\t\t================ Final Report ================")
    print(f"Run time: {run_s:.5g} sec.\nTotal audio processed: {audio_s:.5g} sec.")
    print(f"Throughput: {audio_s / run_s:.5g} RTFX\nNumber of failed audio clips: {len(records) - len(answered)}")
    print("Average Latencies ====> ")
    for name, values in sorted(series.items()):
        print(f"\t{name}:{sum(values) / len(values):.5g} ms")


def nvidia_percentiles(values: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    return [ordered[percent * len(ordered) // 100] for percent in (50, 90, 95, 99)]


def _span_s(records: Iterable[Record]) -> float:
    starts, ends = zip(*((record.started_s, record.ended_s) for record in records), strict=True)
    return max(ends) - min(starts)
