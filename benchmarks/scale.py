"""Times whole commands on an input and on ten times as much. Run it on an otherwise idle machine.

    python benchmarks/scale.py dev-v2.0.json start questions spoken searches runs records clips

`questions` voices all of the file first, unless that audio is cached. The codec tasks begin with an empty cache.
"""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import RUN, arguments, head, instant, row, timed

from speechsquad.audio import Audio
from speechsquad.audiofiles import read_audio
from speechsquad.data.corpus import SAMPLE
from speechsquad.data.squad import read_squad, squad_json
from speechsquad.records import RECORDS, Record, first_of_each, read_records, record_writer

BIN = Path(sys.executable).parent
MISTAKES = (
    *("asr=wisper", "streams=0", "chunk_size=-5", "placement=cuda", "+asr.beam=3", "data.path=gone.json"),
    *("task=reconstruct codec.codebooks=0", "task=classify corpus=labels corpus.path=gone.csv", "task=score"),
    *("task=accuracy qa.window_tokens=1", "task=ctc task.recipe.units=0", "task=listen task.clips=0"),
)
RECOMPUTE = """
import pathlib, sys
from speechsquad.metrics import benchmark, tally
from speechsquad.records import Record, read_records
benchmark.benchmark_figures(tally.Tally(read_records(pathlib.Path(sys.argv[1]), Record)), streams=1000)
"""


def pair(name: str, sizes: tuple[int, int], command: Callable[[int], list[object]], folder: Path, **env: str) -> None:
    small, large = (timed(command(size), folder, env=env) for size in sizes)
    row(name, *(cell for n, r in zip(sizes, (small, large), strict=True) for cell in (f"{n:,}", r.seconds, r.peak_mb)))


def start(squad: Path, folder: Path) -> None:
    data = "data=squad", f"data.path={squad}"
    head(["Seconds to", "run.py", "speechsquad"])
    commands = RUN, [BIN / "speechsquad"]
    for words in ("--help", *MISTAKES):
        row(f"`{words}`", *(timed([*c, *words.split()], folder, check=False).seconds for c in commands))
    for name, words in (
        ("the sample", ()),
        ("SQuAD", data),
        ("SQuAD, in microservices", (*data, "placement=microservices")),
    ):
        _first_question_s(RUN, folder, words)  # warms the caches
        row(f"The first question of {name}", *(_first_question_s(command, folder, words) for command in commands))
    row("`task=check`", *(timed([*command, "task=check"], folder).seconds for command in commands))


def _first_question_s(command: list[object], folder: Path, words: tuple[str, ...]) -> float:
    """When its record appears, less the time for which the question was open."""
    began, records = time.monotonic(), folder / str(time.time_ns()) / RECORDS
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, *words, f"hydra.run.dir={records.parent}"], cwd=folder, **quiet) as process:
        while process.poll() is None and not (records.exists() and records.stat().st_size):
            time.sleep(0.01)
        took_s, first = time.monotonic() - began, next(read_records(records, Record))
        process.terminate()
    return took_s - first.ended_s


def questions(squad: Path, folder: Path) -> None:
    everything = read_squad(squad)
    sizes = len(everything) // 10, len(everything)
    for size in sizes:
        (folder / f"{size}.json").write_text(json.dumps(squad_json(everything[:size])))
    (folder / "answers.json").write_text(json.dumps({q.id: q.passage[:20] for q in everything}))

    def task(name: str, *words: str) -> None:
        pair(name, sizes, lambda n: [*RUN, f"data.path={n}.json", *(word.format(n) for word in words)], folder)

    task("`task=score`", "task=score", "task.predictions=answers.json")
    task("`task=voice`, from the cache", "task=voice", "task.output=voiced{}")
    task("`task=accuracy task.spoken=false`", "task=accuracy", "task.spoken=false")
    with instant(300) as address:
        task("The main job, 1,024 streams", f"target={address}", "streams=1024", "questions={}")
        client = [BIN / "squad_perf_client", f"--speech_squad_uri={address}", "--num_parallel_requests=1024"]
        files = "--squad_questions_json=voiced{}/questions.jsonl", "--squad_dataset_json={}.json"
        pair("`squad_perf_client`, the same", sizes, lambda n: [*client, *(f.format(n) for f in files)], folder)


def spoken(squad: Path, folder: Path) -> None:
    words = "task=accuracy", "data=squad", f"data.path={squad}"
    pair("`task=accuracy`, spoken", (300, 3000), lambda n: [*RUN, *words, f"questions={n}"], folder)


def searches(squad: Path, folder: Path) -> None:
    """Two probes each: of half the streams, and of all."""

    def search(name: str, *words: str) -> None:
        command = [*RUN, f"task={name}", "data=squad", f"data.path={squad}", *words]
        pair(
            f"`task={name}`, streams", (100, 1000), lambda n: [*command, f"streams={n // 2}", f"task.up_to={n}"], folder
        )

    search("calibrate")
    with instant(300) as address:
        search("capacity", f"target={address}")


def runs(squad: Path, folder: Path) -> None:
    """Of 200 questions each. One real point is copied, since measuring 200 would take an hour."""
    words = "-m", "data=squad", f"data.path={squad}", "questions=200", "streams=32", "hydra.sweep.dir=one"
    timed([*RUN, *words], folder)
    for size in 20, 200:
        (sweep := folder / str(size)).mkdir()
        _copy_stored(folder / "one/sweep.json", sweep)
        for number in range(size):
            shutil.copytree(folder / "one/0", sweep / str(number))
            name = f"chunk_size={100 + number // 10} streams={1 << number % 10}"
            _copy_stored(
                folder / "one/0/run.json", sweep / str(number), id=f"{size}-{number}", name=name, number=number
            )
    for name in "report", "log":
        pair(f"`task={name}`, runs", (20, 200), lambda n, name=name: [*RUN, f"task={name}", f"task.sweep={n}"], folder)
    pair("`task=listen`, runs", (20, 200), lambda n: [*RUN, "task=listen", f"task.runs={n}", "task.clips=5"], folder)


def _copy_stored(path: Path, to: Path, **changes: object) -> None:
    (to / path.name).write_text(json.dumps(json.loads(path.read_text()) | {"mlflow_run_id": None} | changes))


def records(squad: Path, folder: Path) -> None:
    """Those of a real run, repeated."""
    with instant(1900) as address:
        words = f"data.path={squad}", f"target={address}", "streams=1000", "questions=2000", "hydra.run.dir=one"
        timed([*RUN, *words], folder)
    real, sizes = first_of_each(read_records(folder / "one" / RECORDS, Record)), (100_000, 1_000_000)
    for size in sizes:
        shutil.copytree(folder / "one", folder / str(size))
        with record_writer(folder / str(size) / RECORDS, Record) as write:
            for number, record in zip(range(size), itertools.cycle(real)):
                write(replace(record, number=number))
    pair("A run's figures, records", sizes, lambda n: [sys.executable, "-c", RECOMPUTE, f"{n}/{RECORDS}"], folder)
    pair("`task=report`, records", sizes, lambda n: [*RUN, "task=report", f"task.sweep={n}"], folder)


def clips(_: Path, folder: Path) -> None:
    """Each is a second of the sample corpus, under a noise of its own."""
    sources, noise = (
        [read_audio(path).samples[:16_000] for path in sorted(SAMPLE.glob("*.flac"))],
        np.random.default_rng(0),
    )
    lines, sizes = ["path,label,speaker,text"], (1_000, 10_000)
    for number, samples in zip(range(sizes[1]), itertools.cycle(sources)):
        (folder / f"{number}.wav").write_bytes(Audio(samples + noise.normal(0, 0.003, len(samples)), 16_000).wav())
        lines.append(f"{number}.wav,{number % 12},{number % 50},clip {number % 36}")
    for size in sizes:
        (folder / f"{size}.csv").write_text("\n".join(lines[: size + 1]))
    tasks = (
        ["task=reconstruct", "task.metrics=[stoi,si_sdr]"],
        ["task=classify"],
        ["task=ctc_small", "task.recipe.max_epochs=1"],
    )
    for words in tasks:

        def command(size: int, words: list[str] = words) -> list[object]:
            for kind in "latents", "scores", "probes":
                shutil.rmtree(folder / "cache" / kind, ignore_errors=True)
            return [*RUN, *words, "codec=g711", "corpus=labels", f"corpus.path={size}.csv"]

        pair(f"`{words[0]} codec=g711`, clips", sizes, command, folder, SPEECHSQUAD_CACHE=str(folder / "cache"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, questions, spoken, searches, runs, records, clips)}
    parser = argparse.ArgumentParser()
    parser.add_argument("squad", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    args, _ = arguments(parser, __doc__)
    for name in args.parts:
        if name != "start":
            head(["Command", "Size", "Seconds", "MB", "Size", "Seconds", "MB"])
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](args.squad.absolute(), Path(scratch))
