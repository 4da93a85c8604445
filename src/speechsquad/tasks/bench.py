"""A server and the question audio, held ready for one or more measurements."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import BinaryIO

from tqdm import tqdm

from speechsquad.audio import trailing_silence_s
from speechsquad.config import MAX_STREAMS, Config
from speechsquad.data.manifest import Recording
from speechsquad.data.squad import Question
from speechsquad.errors import Problem
from speechsquad.loadgen import mpi
from speechsquad.loadgen.generator import generate, workers_needed
from speechsquad.loadgen.plan import RATE_HZ, Clip, Closed, Hopeless, Plan, Poisson, Server
from speechsquad.metrics import Figures
from speechsquad.metrics.benchmark import benchmark_figures, measured_in_order
from speechsquad.metrics.usage import usage_figures
from speechsquad.records import RECORDS, Record, read_records
from speechsquad.results.answers import write_predictions
from speechsquad.results.environment import write_environment
from speechsquad.results.folders import SERVICE_LOG, Run
from speechsquad.service.pipeline import SERVICE_SETTINGS, engine_loaders
from speechsquad.service.process import running_service
from speechsquad.tasks.inputs import QuestionSet, audio_label, load_questions, read_recording
from speechsquad.tasks.target import target_server

LOAD_SETTINGS = ("load", "generator", "chunk_size", "questions", "timeout_s")
MIN_QUESTIONS, QUESTIONS_PER_STREAM = 20, 5
MIN_FILLERS, MAX_FILLERS = 4, 64
SHORT_QUESTION_S = 3  # for guessing how many questions a duration needs


class Tape:
    """Question audio in the form that is sent, in one file that all workers read. Each recording is decoded once."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self._clips: dict[str, Clip] = {}

    def clips(self, questions: Sequence[Question], recordings: dict[str, Recording]) -> list[Clip]:
        for q in tqdm(questions, "Reading audio", leave=False, delay=2):
            if q.id not in self._clips:
                audio = read_recording(recordings[q.id]).at(RATE_HZ)
                offset, size = self.file.tell(), self.file.write(audio.pcm16() or bytes(2))
                self._clips[q.id] = Clip(q.id, q.text, q.answers, q.passage, offset, size, trailing_silence_s(audio))
        self.file.flush()
        return [self._clips[question.id] for question in questions]


class Bench:
    def __init__(self, config: Config, chosen: QuestionSet, server: Server, pid: int | None, tape: Tape) -> None:
        self._config, self._chosen, self._server, self._pid, self._tape = config, chosen, server, pid, tape

    def measure(self, run: Run, streams: int, questions: int | None = None, all_cores: bool = False) -> Figures:
        """One load, with its files in the run's folder. `questions` counts where the config gives no length."""
        config, load = self._config, self._config.load
        arrivals: Closed | Poisson = Closed(streams)
        if load.rate:
            arrivals = Poisson(load.rate, config.seed, load.max_in_flight or MAX_STREAMS)
            streams = math.ceil(load.rate * SHORT_QUESTION_S)
        count = config.questions or questions or max(MIN_QUESTIONS, QUESTIONS_PER_STREAM * streams)
        if load.duration_s:
            count = max(MIN_QUESTIONS, math.ceil(streams * (1 + load.duration_s / SHORT_QUESTION_S)))
        measured = self._chosen.questions[:count]
        # From the far end of the order, so that a server has not already heard a measured question in the warm-up.
        fillers = (self._chosen.questions[count:] or measured)[-min(max(MIN_FILLERS, streams), MAX_FILLERS) :]
        recordings = self._chosen.recordings(measured + fillers)
        plan = Plan(
            self._server,
            arrivals,
            config.chunk_size,
            measured=self._tape.clips(measured, recordings),
            fillers=self._tape.clips(fillers, recordings),
            questions=None if load.duration_s else count,
            duration_s=load.duration_s,
            channels=config.generator.channels,
        )
        workers = config.generator.workers or (workers_needed(plan, spare_cores=0) if all_cores else None)
        lost_after_s = config.generator.lost_after_s
        with tqdm(total=plan.questions, desc="Warming up, then asking", leave=False, mininterval=1) as progress:
            faults = generate(plan, self._tape.file, run.folder, workers, lost_after_s, self._pid, progress.update)

        records = list(read_records(run.folder / RECORDS, Record))
        figures = benchmark_figures(records, None if load.rate else streams, faults)
        if not figures["answered"]:
            raise (Problem if faults else Hopeless)(f"No question was answered: {figures['invalid_reasons']}")
        outcomes = measured_in_order(records)
        write_predictions(run.folder, outcomes, measured)
        labels: Figures = {"data": self._chosen.label, "audio": audio_label([recordings[r.id] for r in outcomes])}
        return (
            labels | ({"rate": load.rate} if load.rate else {"streams": streams}) | figures | usage_figures(run.usage())
        )


@contextmanager
def open_bench(config: Config, run: Run, own: tuple[str, int] | None = None) -> Iterator[Bench]:
    """Against `target`, our service, or the address and process `own`."""
    if config.questions and config.load.duration_s:
        raise Problem("Give questions or load.duration_s, not both")
    if (config.load.name == "poisson") != bool(config.load.rate):
        raise Problem("load=poisson and load.rate go together")
    if mpi.ranks() > 1 and not config.target:
        raise Problem("Under MPI, give target=HOST:PORT: a service started here would listen on loopback alone")
    server, pid = target_server(config), None
    if not (config.target or own):
        engine_loaders(config)
    chosen = load_questions(config)
    served = ("target", "connection", "answer_format") if config.target else () if own else SERVICE_SETTINGS
    run.depends_on(*chosen.settings(), *LOAD_SETTINGS, *["streams"] * (not config.load.rate), *served)
    with ExitStack() as stack:
        if own:
            address, pid = own
            write_environment(run.folder, {})
        elif config.target:
            address = config.target
            write_environment(run.folder, {}, server=f"{address}, whose specification is not known")
        else:
            service = stack.enter_context(running_service(config, run.folder / SERVICE_LOG))
            address, pid = service.address, service.pid
            write_environment(run.folder, service.models)
        tape = Tape(stack.enter_context(tempfile.TemporaryFile()))
        yield Bench(config, chosen, replace(server, address=address), pid, tape)
