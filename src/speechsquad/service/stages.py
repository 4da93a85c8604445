"""Recognition and synthesis for one question as the scheduler's jobs, for the pipeline and the microservices."""

import asyncio
import inspect
import time
import unicodedata
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, Self

import numpy as np

from speechsquad.audio import Samples, joined
from speechsquad.components.asr import Recognizer
from speechsquad.components.tts import Synthesizer
from speechsquad.components.work import Work
from speechsquad.service.scheduler import Job, Scheduler, Urgency

GUESS_EVERY_S = 0.1
MAX_GUESS_S = 15  # a step on longer audio would hold a core for too long


class Hearing:
    """`hear` a question's audio as it comes, then await its `transcript`, and `close`."""

    def __init__(self, asr: Recognizer, scheduler: Scheduler, passage: str) -> None:
        self._listener: Any = asr.listen(passage)
        self._rate_hz, self._scheduler = asr.rate_hz, scheduler
        self._unfed: list[Samples] = []
        self._arrived = asyncio.Event()
        self._ended_at: float | None = None
        self._guessing: Job[str] | None = None
        self._feeding = asyncio.create_task(self._feed()) if hasattr(self._listener, "feed") else None

    def hear(self, samples: Samples) -> None:
        self._unfed.append(samples)
        self._arrived.set()

    def guesses(self) -> AsyncIterator[str]:
        """Transcripts of the question as it stands, made on idle cores. Stop reading them before `transcript`."""
        return self._listener.interim() if hasattr(self._listener, "interim") else self._own_guesses()

    async def transcript(self) -> str:
        self._ended_at = time.monotonic()
        self._arrived.set()
        self._stop_guessing()
        if self._feeding:
            await self._feeding
        return (await self._run(self._listener.finish)).strip()

    def close(self) -> None:
        """The task and the job refer back to this object, so its audio would wait for the garbage collector."""
        self._stop_guessing()
        if self._feeding and not self._feeding.cancel() and not self._feeding.cancelled():
            self._feeding.exception()  # nobody is left to hear of it
        self._feeding = None
        if hasattr(self._listener, "close"):
            self._listener.close()

    def _stop_guessing(self) -> None:
        if self._guessing:
            self._scheduler.drop(self._guessing)
        self._guessing = None

    def _run(self, method: Callable[[Samples], Any]) -> asyncio.Future[Any]:
        samples, self._unfed = joined(self._unfed), []
        since = self._ended_at or time.monotonic()
        return self._scheduler.submit(partial(method, samples), Urgency.WAITING, since).future

    async def _feed(self) -> None:
        while await self._arrived.wait() and self._ended_at is None:
            self._arrived.clear()
            await self._run(self._listener.feed)

    async def _own_guesses(self) -> AsyncIterator[str]:
        if self._feeding or not hasattr(self._listener, "guess"):
            return
        pieces, guessed = self._unfed, 0

        def guess() -> Work[str]:
            nonlocal guessed
            samples = joined(pieces)  # as it stands when a core is free
            guessed = len(samples)
            return self._listener.guess(samples)

        while await self._arrived.wait() and (heard := sum(map(len, pieces))) <= MAX_GUESS_S * self._rate_hz:
            self._arrived.clear()
            if heard - guessed >= GUESS_EVERY_S * self._rate_hz:
                self._guessing = self._scheduler.submit(guess, Urgency.AHEAD, time.monotonic())
                if transcript := (await asyncio.shield(self._guessing.future)).strip():
                    yield transcript


class Speech:
    """One text's audio. Submit `advance` once, which makes the first piece, and then read the `pieces`."""

    def __init__(self, tts: Synthesizer, text: str) -> None:
        self._tts, self._text = tts, text
        self._source: Any = None
        self._piece: Samples | None = None

    @property
    def advance(self) -> Callable[[], Any]:
        return self._wait if inspect.isasyncgenfunction(self._tts.speak) else self._make

    async def pieces(self, scheduler: Scheduler, since: float) -> AsyncIterator[Samples]:
        if self._piece is None:  # a client takes no audio for a failure
            yield np.zeros(self._tts.rate_hz // 5, np.float32)
        while self._piece is not None:
            yield self._piece
            await scheduler.submit(self.advance, Urgency.PLAYING, since).future

    def _make(self) -> Self:
        if _pronounceable(self._text):
            self._source = self._source or filter(len, self._tts.speak(self._text))  # type: ignore[arg-type]
            self._piece = next(self._source, None)
        return self

    async def _wait(self) -> Self:
        if _pronounceable(self._text):
            self._source = self._source or self._tts.speak(self._text)
            while (piece := await anext(self._source, None)) is not None and not len(piece):
                pass
            self._piece = piece
        return self


def _pronounceable(text: str) -> bool:
    """Several engines fail on punctuation alone."""
    return any(unicodedata.category(character)[0] in "LNS" for character in text)
