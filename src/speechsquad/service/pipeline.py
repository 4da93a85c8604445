"""Recognizer, reader and synthesizer, joined for one question at a time."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

from speechsquad.audio import Audio, Samples
from speechsquad.components.asr import GuessingListener, Recognizer, StreamingListener
from speechsquad.components.qa import Answer, Reader
from speechsquad.components.tts import Synthesizer
from speechsquad.components.work import Work, complete
from speechsquad.config import Config, Service, bound
from speechsquad.processes import usable_cores
from speechsquad.service.scheduler import Job, Scheduler, Urgency

T = TypeVar("T")

SERVICE_SETTINGS = ("asr", "qa", "tts", "placement", "service", "ablate")
NO_ANSWER = "No answer"
GUESS_EVERY_S = 0.1
MAX_GUESS_S = 15  # a step on longer audio would hold a core for too long


class Pipeline:
    def __init__(self, asr: Recognizer, qa: Reader, tts: Synthesizer, settings: Service, workers: int) -> None:
        self.asr, self.qa, self.tts, self.settings, self.workers = asr, qa, tts, settings, workers
        self.no_answer = np.concatenate(list(tts.speak(NO_ANSWER)))
        self._warm_up()
        self.scheduler = Scheduler(workers, settings.batch_size, settings.oldest_first)

    @classmethod
    def load(cls, config: Config) -> "Pipeline":
        asr, qa, tts = (load() for load in engine_loaders(config))
        return cls(asr, qa, tts, config.service, _cores(config)["workers"])

    def versions(self) -> dict[str, str]:
        engines = {"asr": self.asr, "qa": self.qa, "tts": self.tts}
        return {stage: getattr(engine, "version", type(engine).__name__) for stage, engine in engines.items()}

    @contextmanager
    def turn(self, passage: str) -> Iterator["Turn"]:
        turn = Turn(self, passage)
        try:
            yield turn
        finally:
            turn.close()

    def _warm_up(self) -> None:
        question, passage = "When was the bridge over the river opened?", "The bridge was opened in 1932. " * 20
        spoken = Audio(np.concatenate(list(self.tts.speak(question))), self.tts.rate_hz).at(self.asr.rate_hz)
        complete(self.asr.listen(passage).finish(spoken.samples))
        complete(self.qa.read(question, passage))


def engine_loaders(config: Config) -> list[Callable[[], Any]]:
    """Check the three engines' settings, loading nothing yet."""
    return [bound(stage, getattr(config, stage), **_cores(config)) for stage in ("asr", "qa", "tts")]


def _cores(config: Config) -> dict[str, int]:
    placement, cores = config.placement, usable_cores()
    return {"workers": placement.workers or cores, "threads": placement.threads or min(4, cores)}


class Turn:
    """One question: `hear` its audio, then await `transcript`, `answer` and `speech` in turn.

    While the user speaks, idle cores answer the question as it stands so far. That work is used only where the final
    transcript, or the final answer, turns out to be the same, so it changes when an answer comes and not what it is.
    """

    def __init__(self, pipeline: Pipeline, passage: str) -> None:
        self._pipeline, self._passage = pipeline, passage
        self._listener = pipeline.asr.listen(passage)
        self._unfed: list[Samples] = []
        self._arrived = asyncio.Event()
        self._ended_at: float | None = None
        self._ahead: dict[str, tuple[str, Job[Any]]] = {}  # for each stage, its latest input and the job on it
        self._early: asyncio.Task[None] | None = None
        if isinstance(self._listener, StreamingListener):
            self._early = asyncio.create_task(self._feed(self._listener))
        elif isinstance(self._listener, GuessingListener) and pipeline.settings.work_ahead:
            self._early = asyncio.create_task(self._work_ahead(self._listener))

    def hear(self, samples: Samples) -> None:
        self._unfed.append(samples)
        self._arrived.set()

    async def transcript(self) -> str:
        self._ended_at = time.monotonic()
        self._arrived.set()
        if self._early and isinstance(self._listener, StreamingListener):
            await self._early
        self._stop_early_work()
        return (await self._run(lambda: self._listener.finish(_joined(self._unfed)))).strip()

    async def answer(self, transcript: str) -> Answer:
        return await self.read(as_question(transcript)) if transcript else Answer("")

    async def read(self, question: str) -> Answer:
        return await self._reused("qa", question) or await self._run(lambda: self._read(question))

    async def speech(self, answer: str) -> AsyncIterator[Samples]:
        if not answer and self._pipeline.settings.reuse_no_answer:
            yield self._pipeline.no_answer
            return
        text = answer or NO_ANSWER
        piece, rest = await self._reused("tts", text) or await self._run(lambda: self._begin_speaking(text))
        while piece is not None:
            yield piece
            piece = await self._run(lambda: next(rest, None), Urgency.PLAYING)

    def close(self) -> None:
        """The task and the jobs refer back to the turn, so its audio would wait for the garbage collector."""
        self._stop_early_work()
        self._early, self._ahead = None, {}

    def _stop_early_work(self) -> None:
        if self._early:
            self._early.cancel()
        for _, job in self._ahead.values():
            if not job.future.done():
                self._pipeline.scheduler.drop(job)

    def _read(self, question: str) -> Work[Answer]:
        return self._pipeline.qa.read(question, self._passage)

    def _begin_speaking(self, text: str) -> tuple[Samples | None, Iterator[Samples]]:
        pieces = filter(len, self._pipeline.tts.speak(text))
        # An answer of punctuation alone still needs audio: a client takes none for a failure.
        return next(pieces, np.zeros(self._pipeline.tts.rate_hz // 5, np.float32)), pieces

    def _run(self, work: Callable[[], Work[T]], urgency: Urgency = Urgency.WAITING) -> asyncio.Future[T]:
        return self._pipeline.scheduler.submit(work, urgency, self._ended_at or time.monotonic()).future

    async def _feed(self, listener: StreamingListener) -> None:
        while await self._arrived.wait() and self._ended_at is None:
            self._arrived.clear()
            samples, self._unfed = _joined(self._unfed), []
            await self._run(lambda samples=samples: listener.feed(samples))  # type: ignore[misc]

    async def _work_ahead(self, listener: GuessingListener) -> None:
        rate_hz, guessed = self._pipeline.asr.rate_hz, 0

        def guess() -> Work[str]:
            nonlocal guessed
            samples = _joined(self._unfed)  # as it stands when a core is free
            guessed = len(samples)
            return listener.guess(samples)

        with suppress(Exception):  # the final pass meets the same fault, and reports it
            while await self._arrived.wait() and (heard := sum(map(len, self._unfed))) <= MAX_GUESS_S * rate_hz:
                self._arrived.clear()
                if heard - guessed < GUESS_EVERY_S * rate_hz:
                    continue
                if not (transcript := (await self._try("asr", str(heard), guess)).strip()):
                    continue
                question = as_question(transcript)
                text = (await self._try("qa", question, lambda question=question: self._read(question))).text  # type: ignore[misc]
                if text:
                    await self._try("tts", text, lambda text=text: self._begin_speaking(text))  # type: ignore[misc]

    async def _try(self, stage: str, key: str, work: Callable[[], Work[T]]) -> T:
        if stage not in self._ahead or self._ahead[stage][0] != key:
            self._ahead[stage] = key, self._pipeline.scheduler.submit(work, Urgency.AHEAD, time.monotonic())
        return await asyncio.shield(self._ahead[stage][1].future)

    async def _reused(self, stage: str, key: str) -> Any:
        """The result of the work done ahead on this very input, or None."""
        known, job = self._ahead.get(stage, (None, None))
        if job is None or known != key:
            return None
        if not job.future.done():
            await asyncio.wait([job.future])
        return None if job.future.cancelled() else job.future.result()


def as_question(transcript: str) -> str:
    return transcript.rstrip(" .,?!") + "?"


def _joined(pieces: list[Samples]) -> Samples:
    return np.concatenate([np.empty(0, np.float32), *pieces])
