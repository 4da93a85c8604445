"""A server and the question audio, held ready for one or more measurements."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from tqdm import tqdm

from speechsquad.config import MAX_STREAMS, Config
from speechsquad.errors import Problem
from speechsquad.loadgen import mpi
from speechsquad.loadgen.generator import generate, workers_needed
from speechsquad.loadgen.plan import Closed, Hopeless, Plan, Poisson, Server
from speechsquad.metrics import Figures
from speechsquad.metrics.benchmark import benchmark_figures
from speechsquad.metrics.tally import Tally
from speechsquad.metrics.usage import usage_figures
from speechsquad.records import RECORDS, USAGE, Record, read_records
from speechsquad.results.answers import keep_lost, write_predictions
from speechsquad.results.environment import write_environment
from speechsquad.results.folders import ANSWERS, Run
from speechsquad.service.engines import SERVICE_SETTINGS, check_engines
from speechsquad.service.warm import warm_service
from speechsquad.tasks.parts.judging import dnsmos, judged_figures
from speechsquad.tasks.parts.questions import QuestionSet, load_questions
from speechsquad.tasks.parts.tape import Tape
from speechsquad.tasks.parts.target import target_server

LOAD_SETTINGS = ("load", "generator", "chunk_size", "questions", "timeout_s", "answers")
MIN_QUESTIONS, QUESTIONS_PER_STREAM = 20, 5
MIN_FILLERS, MAX_FILLERS = 4, 64
HEAVIER = 1.1
SHORT_QUESTION_S = 3  # for guessing how many questions a duration needs


@dataclass(frozen=True)
class Bench:
    config: Config
    chosen: QuestionSet
    server: Server
    pids: list[int]  # of the service
    labels: Figures
    tape: Tape
    loads: list[float]  # the streams that were in flight in each measurement of the service so far

    def measure(self, run: Run, streams: int, questions: int | None = None, all_cores: bool = False) -> Figures:
        """One load, with its files in the run's folder. `questions` counts where the config gives no length."""
        config, load = self.config, self.config.load
        arrivals: Closed | Poisson = Closed(streams)
        if load.rate:
            arrivals = Poisson(load.rate, config.seed, load.max_in_flight or MAX_STREAMS)
            streams = math.ceil(load.rate * SHORT_QUESTION_S)
        count = config.questions or questions or max(MIN_QUESTIONS, QUESTIONS_PER_STREAM * streams)
        if load.duration_s:
            count = max(MIN_QUESTIONS, math.ceil(streams * (1 + load.duration_s / SHORT_QUESTION_S)))
        measured = self.chosen.questions[:count]
        # From the far end of the order, so that a server has not already heard a measured question in the warm-up.
        fillers = (self.chosen.questions[count:] or measured)[-min(max(MIN_FILLERS, streams), MAX_FILLERS) :]
        recordings = self.chosen.recordings(measured + fillers)
        plan = Plan(
            self.server,
            arrivals,
            config.chunk_size,
            measured=self.tape.add(measured, recordings),
            fillers=self.tape.add(fillers, recordings),
            questions=None if load.duration_s else count,
            duration_s=load.duration_s,
            channels=config.generator.channels,
            answer_folders=(run.folder / ANSWERS,),  # other ranks may not have this disk
            answers_kept=config.answers.keep,
        )
        workers = config.generator.workers or (workers_needed(plan, spare_cores=0) if all_cores else None)
        lost_after_s = config.generator.lost_after_s
        with tqdm(total=plan.questions, desc="Warming up, then asking", leave=False, mininterval=1) as progress:
            faults = generate(plan, self.tape.file, run.folder, workers, lost_after_s, self.pids, progress.update)

        tally = Tally(read_records(run.folder / RECORDS, Record))
        figures = benchmark_figures(tally, None if load.rate else streams, faults)
        if not figures["answered"]:
            raise (Problem if faults else Hopeless)(f"No question was answered: {figures['invalid_reasons']}")
        outcomes = tally.distinct
        write_predictions(run.folder, outcomes, measured)
        keep_lost(run.folder, outcomes, recordings)
        figures |= usage_figures(run.series(USAGE)) | {"earlier_loads": len(self.loads)}
        self.loads.append(float(figures["streams_in_flight"]))
        if max(self.loads) > HEAVIER * self.loads[-1]:  # the service keeps the memory that it once needed
            figures.pop("service_memory_mb_max", None)
        if config.answers.judge:
            figures |= judged_figures(run.folder, outcomes)
        labels: Figures = {
            "data": self.chosen.label,
            **self.chosen.channel.labels([recordings[r.id] for r in outcomes]),
        }
        labels |= self.labels | ({"rate": load.rate} if load.rate else {"streams": streams})
        return labels | figures


@contextmanager
def open_bench(config: Config, run: Run, own: tuple[str, int] | None = None) -> Iterator[Bench]:
    """Against `target`, our service, or the address and process `own`."""
    if config.questions and config.load.duration_s:
        raise Problem("Give questions or load.duration_s, not both")
    if (config.load.name == "poisson") != bool(config.load.rate):
        raise Problem("load=poisson and load.rate go together")
    if mpi.ranks() > 1 and not config.target:
        raise Problem("Under MPI, give target=HOST:PORT: a service started here would listen on loopback alone")
    server = target_server(config)
    if not (config.target or own):
        check_engines(config)
    chosen = load_questions(config)
    served = ("target", "connection", "answer_format") if config.target else () if own else SERVICE_SETTINGS
    run.depends_on(*chosen.settings(), *LOAD_SETTINGS, *["streams"] * (not config.load.rate), *served)
    if config.answers.judge:
        dnsmos()
    with ExitStack() as stack:
        tape = Tape(stack.enter_context(tempfile.TemporaryFile()))
        if chosen.manifest:  # so that a recording that cannot be used is named before any model loads
            first = chosen.questions[: config.questions or max(MIN_QUESTIONS, QUESTIONS_PER_STREAM * config.streams)]
            tape.add(first, chosen.recordings(first))
        loads: list[float] = []
        if own:
            address, pids, labels = own[0], [own[1]], write_environment(run.folder, {})
        elif config.target:
            address, pids = config.target, []
            labels = write_environment(run.folder, {}, server=f"{address}, whose specification is not known")
        else:
            warm = stack.enter_context(warm_service(config, run.folder))
            address, pids, loads = warm.address, warm.processes.pids, warm.loads
            labels = write_environment(run.folder, warm.processes.stages, warm.processes.libraries)
        yield Bench(config, chosen, replace(server, address=address), pids, labels, tape, loads)
