"""Recognizer, reader and synthesizer, joined for one question at a time. Each is an engine, or a server's client."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from speechsquad.audio import Audio, Samples, joined
from speechsquad.components.asr import Recognizer
from speechsquad.components.qa import Answer, Reader
from speechsquad.components.tts import Synthesizer
from speechsquad.config import STAGES, Config, Service
from speechsquad.errors import Problem, cause
from speechsquad.service.engines import Description, describe, engine_loader, workers
from speechsquad.service.scheduler import Job, Scheduler, Urgency
from speechsquad.service.stages import Hearing, Speech

NO_ANSWER = "No answer"


class Pipeline:
    def __init__(self, asr: Recognizer, qa: Reader, tts: Synthesizer, settings: Service, workers: int) -> None:
        self.asr, self.qa, self.tts, self.settings, self.workers = asr, qa, tts, settings, workers
        self.scheduler = Scheduler(workers, settings.batch_size, settings.oldest_first)
        self.no_answer: Samples | None = None

    @classmethod
    def load(cls, config: Config) -> "Pipeline":
        asr, qa, tts = (load() for load in [engine_loader(config, stage) for stage in STAGES])
        return cls(asr, qa, tts, config.service, workers(config))

    def describe(self) -> dict[str, Description]:
        return {stage: describe(getattr(self, stage)) for stage in STAGES}

    @contextmanager
    def turn(self, passage: str) -> Iterator["Turn"]:
        turn = Turn(self, passage)
        try:
            yield turn
        finally:
            turn.close()

    async def warm_up(self) -> None:
        question, passage = "When was the bridge over the river opened?", "The bridge was opened in 1932. " * 20
        try:
            with self.turn(passage) as turn:
                if self.settings.reuse_no_answer:
                    self.no_answer = joined([piece async for piece in turn.speech(NO_ANSWER)])
                spoken = Audio(joined([piece async for piece in turn.speech(question)]), self.tts.rate_hz)
                turn.hear(spoken.at(self.asr.rate_hz).samples)
                await turn.transcript()
                await turn.read(question)
        except Exception as error:
            raise Problem(f"The warm-up question failed: {cause(error)}") from error


class Turn:
    """One question: `hear` its audio, then await `transcript`, `answer` and `speech` in turn.

    While the user speaks, idle cores answer the question as it stands so far. That work is used only where the final
    transcript, or the final answer, turns out to be the same, so it changes when an answer comes and not what it is.
    """

    def __init__(self, pipeline: Pipeline, passage: str) -> None:
        self._pipeline, self._scheduler, self._passage = pipeline, pipeline.scheduler, passage
        self._hearing = Hearing(pipeline.asr, pipeline.scheduler, passage)
        self.hear = self._hearing.hear
        self._ended_at: float | None = None
        self._ahead: dict[str, tuple[str, Job[Any]]] = {}  # for each stage, its latest input and the job on it
        self._early = asyncio.create_task(self._work_ahead()) if pipeline.settings.work_ahead else None

    async def transcript(self) -> str:
        self._ended_at = time.monotonic()
        # A server's work goes on meanwhile: it takes no core from the recognizer here.
        self._stop_early_work(lambda job: not job.waits)
        return await self._hearing.transcript()

    async def answer(self, transcript: str) -> Answer:
        return await self.read(as_question(transcript)) if transcript else Answer("")

    async def read(self, question: str) -> Answer:
        return await self._reused("qa", question) or await self._run(self._reading(question))

    async def speech(self, answer: str) -> AsyncIterator[Samples]:
        if not answer and self._pipeline.no_answer is not None:
            yield self._pipeline.no_answer
            return
        text = answer or NO_ANSWER
        begun: Speech = await self._reused("tts", text) or await self._run(Speech(self._pipeline.tts, text).advance)
        async for piece in begun.pieces(self._scheduler, self._ended_at or time.monotonic()):
            yield piece

    def close(self) -> None:
        """The task and the jobs refer back to the turn, so its audio would wait for the garbage collector."""
        self._stop_early_work(lambda _: True)
        self._hearing.close()
        self._early, self._ahead = None, {}

    def _stop_early_work(self, chosen: Callable[[Job[Any]], bool]) -> None:
        if self._early:
            self._early.cancel()
        for _, job in self._ahead.values():
            if chosen(job):
                self._scheduler.drop(job)

    def _reading(self, question: str) -> Callable[[], Any]:
        return partial(self._pipeline.qa.read, question, self._passage)

    def _run(self, work: Callable[[], Any]) -> asyncio.Future[Any]:
        return self._scheduler.submit(work, Urgency.WAITING, self._ended_at or time.monotonic()).future

    async def _work_ahead(self) -> None:
        qa, tts = self._pipeline.qa, self._pipeline.tts
        # Someone else's server would queue a guess with real work, and perhaps charge for it.
        reads = getattr(qa, "works_ahead", not inspect.iscoroutinefunction(qa.read))
        speaks = getattr(tts, "works_ahead", not inspect.isasyncgenfunction(tts.speak))
        with suppress(Exception):  # the final pass meets the same fault, and reports it
            async for transcript in self._hearing.guesses():
                if reads:
                    question = as_question(transcript)
                    text = (await self._try("qa", question, self._reading(question))).text
                    if text and speaks:
                        await self._try("tts", text, Speech(tts, text).advance)

    async def _try(self, stage: str, key: str, work: Callable[[], Any]) -> Any:
        if stage not in self._ahead or self._ahead[stage][0] != key:
            self._ahead[stage] = key, self._scheduler.submit(work, Urgency.AHEAD, time.monotonic())
        return await asyncio.shield(self._ahead[stage][1].future)

    async def _reused(self, stage: str, key: str) -> Any:
        """The result of the work done ahead on this very input, or None."""
        known, job = self._ahead.get(stage, (None, None))
        if job is None:
            return None
        self._scheduler.drop(job)  # a busy server might never get to it
        if known != key:
            return None
        if not job.future.done():
            await asyncio.wait([job.future])
        return None if job.future.cancelled() or job.future.exception() else job.future.result()


def as_question(transcript: str) -> str:
    """Many recognizers write in one case alone. Asked in capitals, a cased reader abstains on nearly everything."""
    cased = transcript.capitalize() if transcript.isupper() or transcript.islower() else transcript
    return cased.rstrip(" .,?!") + "?"
