"""The main job: questions streamed in real time to our service, or to the server at `target`."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO

from tqdm import tqdm

from speechsquad.audio import trailing_silence_s
from speechsquad.config import Config
from speechsquad.data.manifest import Recording
from speechsquad.data.squad import Question
from speechsquad.errors import Problem
from speechsquad.loadgen.generator import generate
from speechsquad.loadgen.plan import RATE_HZ, Clip, Load, Plan
from speechsquad.metrics import Figures
from speechsquad.metrics.benchmark import benchmark_figures, measured_in_order
from speechsquad.records import Record, read_records
from speechsquad.results.answers import write_predictions
from speechsquad.results.environment import write_environment
from speechsquad.results.folders import RECORDS, SERVICE_LOG, Run
from speechsquad.service.pipeline import SERVICE_SETTINGS, engine_loaders
from speechsquad.service.process import running_service
from speechsquad.tasks.inputs import audio_label, load_questions, read_recording

MIN_QUESTIONS, QUESTIONS_PER_STREAM = 20, 5
MIN_FILLERS, MAX_FILLERS = 4, 64


def benchmark(config: Config, run: Run) -> Figures:
    served = ("target",) if config.target else SERVICE_SETTINGS
    if not config.target:
        engine_loaders(config)
    chosen = load_questions(config)
    run.depends_on("data", "streams", "chunk_size", "questions", "seed", "timeout_s", "answer_format", *served)
    count = config.questions or max(MIN_QUESTIONS, QUESTIONS_PER_STREAM * config.streams)
    load = Load(config.streams, count, config.chunk_size, config.timeout_s, config.answer_format)
    measured = chosen.questions[:count]
    # From the far end of the order, so that a server has not already heard a measured question in the warm-up.
    fillers = (chosen.questions[count:] or measured)[-min(max(MIN_FILLERS, config.streams), MAX_FILLERS) :]

    with ExitStack() as stack:
        if config.target:
            target = config.target
            write_environment(run.folder, {}, server=f"{target}, whose specification is not known")
        else:
            service = stack.enter_context(running_service(config, run.folder / SERVICE_LOG))
            target = service.address
            write_environment(run.folder, service.models)
        recordings, audio = chosen.recordings(measured + fillers), stack.enter_context(tempfile.TemporaryFile())
        clips = _packed(measured + fillers, recordings, audio)
        plan = Plan(target, load, clips[: len(measured)], clips[len(measured) :], audio.fileno())
        with tqdm(total=count, desc="Warming up, then asking", unit="question", leave=False, mininterval=1) as progress:
            generate(plan, run.folder / RECORDS, progress.update)

    records = list(read_records(run.folder / RECORDS, Record))
    figures = benchmark_figures(records, config.streams)
    if not figures["answered"]:
        raise Problem(f"No question was answered: {figures['invalid_reasons']}")
    write_predictions(run.folder, measured_in_order(records), measured)
    labels = {"data": chosen.label, "audio": audio_label([recordings[question.id] for question in measured])}
    return labels | {"streams": config.streams} | figures


def _packed(questions: Sequence[Question], recordings: dict[str, Recording], file: IO[bytes]) -> list[Clip]:
    clips = []
    for question in questions:
        audio = read_recording(recordings[question.id]).at(RATE_HZ)
        offset, size = file.tell(), file.write(audio.pcm16() or bytes(2))
        silence_s = trailing_silence_s(audio)
        clips.append(Clip(question.id, question.text, question.answers, question.passage, offset, size, silence_s))
    file.flush()
    return clips
