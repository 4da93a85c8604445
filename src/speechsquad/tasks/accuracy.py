"""The pipeline unpaced: what speech costs against the typed question, or the recognizer's WER on a corpus."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from tqdm import tqdm

from speechsquad.config import Config
from speechsquad.data.corpus import corpus_label, read_corpus
from speechsquad.data.manifest import Recording
from speechsquad.data.squad import Question
from speechsquad.errors import Problem, cause
from speechsquad.files import digest
from speechsquad.metrics import Figures
from speechsquad.metrics.benchmark import accuracy_figures
from speechsquad.metrics.squad import squad_figures
from speechsquad.metrics.wer import wer_figures
from speechsquad.records import RECORDS, Comparison, first_of_each, read_records, record_writer
from speechsquad.results.answers import keep_lost, write_predictions
from speechsquad.results.environment import write_environment
from speechsquad.results.folders import Run
from speechsquad.service.engines import check_engines
from speechsquad.service.launching import service_processes
from speechsquad.service.pipeline import Pipeline
from speechsquad.tasks.parts.channel import CHANNEL_SETTINGS, Channel
from speechsquad.tasks.parts.questions import load_questions

SHARED_SETTINGS = ("questions", "placement", "service.batch_size", "ablate")


def accuracy(config: Config, run: Run, spoken: bool) -> Figures:
    # With no user waiting, a question on each core is faster than all cores on each question.
    placement = config.placement.model_copy(update={"threads": config.placement.threads or 1})
    service = config.service.model_copy(update={"work_ahead": False})
    config = config.model_copy(update={"placement": placement, "service": service})
    check_engines(config)
    if config.corpus:
        if not spoken:
            raise Problem("A corpus has only speech, so task.spoken=false would leave nothing to measure")
        channel, clips = Channel(config), read_corpus(config.corpus, config.seed, ["text"])[: config.questions]
        run.depends_on("asr", "corpus", *CHANNEL_SETTINGS, *SHARED_SETTINGS)
        run.params.pop("asr.use_passage", None)  # there is no passage
        label, recordings = corpus_label(config.corpus), channel.passed({c.id: Recording(c.path) for c in clips})
        questions = [Question(c.id, str(c.text), passage="", answers=(), title=c.group or c.id) for c in clips]
    else:
        chosen = load_questions(config)
        run.depends_on(*["asr"] * spoken, "qa", *chosen.settings(spoken), *SHARED_SETTINGS)
        label, channel, questions = chosen.label, chosen.channel, chosen.questions[: config.questions]
        recordings = chosen.recordings(questions) if spoken else {}

    with service_processes(run.folder) as processes:
        pipeline = Pipeline.load(processes.set_apart(config))
        used = ["asr"] * spoken + ["qa"] * (not config.corpus)
        stages = {stage: described for stage, described in pipeline.describe().items() if stage in used}
        labels = write_environment(run.folder, stages, processes.libraries)
        seconds = asyncio.run(_ask_all(pipeline, questions, recordings, run))

    records = first_of_each(read_records(run.folder / RECORDS, Comparison))
    failed = [record.error for record in records if record.error]
    if len(failed) == len(records):
        raise Problem(f"Every question failed, the first with {failed[0]}")
    figures: Figures = {"data": label, **labels, "questions": len(records), "failed": len(failed)}
    if recordings:
        figures |= channel.labels([*recordings.values()]) | {"rtfx": sum(r.audio_s for r in records) / seconds}
    if config.corpus:
        del figures["passage_help"]
        figures |= wer_figures(records)
    else:
        typed = [replace(r, answer=r.typed_answer, error=None) for r in records]
        empty = [not r.answer.strip() for r in records if not r.error and r.answer is not None]
        figures |= accuracy_figures(records, empty) | {
            f"typed_{key}": value for key, value in squad_figures(typed).items()
        }
        write_predictions(run.folder, records if spoken else typed, questions)
        keep_lost(run.folder, records, recordings)
    reasons = f"{len(failed)} question(s) failed, the first with {failed[0]}" if failed else ""
    return figures | {"questions_per_s": len(records) / seconds, "valid": not failed, "invalid_reasons": reasons}


async def _ask_all(
    pipeline: Pipeline, questions: Sequence[Question], recordings: dict[str, Recording], run: Run
) -> float:
    """Enough questions are open at once to fill every worker's batch. The result is the seconds that they took."""
    await pipeline.warm_up()
    began = time.perf_counter()
    waiting = enumerate(questions)

    async def lane() -> None:
        for number, question in waiting:
            write(await _ask(pipeline, number, question, recordings.get(question.id)))
            progress.update()

    with record_writer(run.folder / RECORDS, Comparison) as write, tqdm(total=len(questions), leave=False) as progress:
        try:
            await asyncio.gather(*(lane() for _ in range(2 * pipeline.workers * pipeline.settings.batch_size)))
        finally:
            pipeline.scheduler.close()
    return time.perf_counter() - began


async def _ask(pipeline: Pipeline, number: int, question: Question, recording: Recording | None) -> Comparison:
    audio = recording.read().at(pipeline.asr.rate_hz) if recording else None
    record = Comparison(
        id=question.id,
        number=number,
        passage=digest(question.passage or question.title),
        question=question.text,
        gold=question.answers,
        audio_s=audio.seconds if audio else 0,
    )
    try:
        with pipeline.turn(question.passage) as turn:
            if question.passage:
                record.typed_answer = (await turn.read(question.text)).text
            if audio:
                turn.hear(audio.samples)
                record.transcript = await turn.transcript()
            if record.transcript == question.text:
                record.answer = record.typed_answer
            elif record.transcript is not None and question.passage:
                record.answer = (await turn.answer(record.transcript)).text
    except Exception as error:
        record.error = cause(error)
    return record
