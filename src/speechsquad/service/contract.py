"""What every engine must do. Each check drives it as the service would, and raises where it falls short."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from speechsquad.audio import AUDIBLE, Audio, Samples, joined, trailing_silence_s
from speechsquad.components.qa import Answer
from speechsquad.config import Stage
from speechsquad.errors import Problem, cause
from speechsquad.metrics.wer import word_errors
from speechsquad.service.scheduler import Scheduler, Urgency
from speechsquad.service.stages import Hearing, Speech

SENTENCES = "What is the name of the river?", "Who opened the old school in the morning?", "How many people live there?"
PASSAGE = "The bridge at Dunmere was built by Ada Whitlock. It was opened in 1932, and a flood damaged it in 1954."
FILLER = "Farmers in the valley grow barley and keep sheep, and their markets are held on Saturdays. "
ODD_TEXTS = "...", "北京", "Ελλάδα", "--help", "[[a]] <b>", "$5 & 7%", "a\x00b", "🌉"


@dataclass(frozen=True)
class Trial:
    engine: Any
    scheduler: Scheduler
    say: Callable[[str], Audio]  # a voice and an ear that are known to work
    hear: Callable[[Audio], str]

    def spoken(self, text: str) -> Samples:
        return self.say(text).at(self.engine.rate_hz).samples

    async def transcribe(self, samples: Samples, piece_s: float = 1000) -> str:
        with closing(Hearing(self.engine, self.scheduler, "")) as hearing:
            for start in range(0, len(samples), size := round(piece_s * self.engine.rate_hz)):
                hearing.hear(samples[start : start + size])
                await asyncio.sleep(0.002)
            return await hearing.transcript()

    async def read(self, question: str, passage: str) -> Answer:
        answer = await self._run(partial(self.engine.read, question, passage))
        _expect(isinstance(answer, Answer) and isinstance(answer.text, str), f"it gave {answer!r}, and no Answer")
        return answer

    async def speak(self, text: str) -> Audio:
        speech: Speech = await self._run(Speech(self.engine, text).advance)
        pieces = [piece async for piece in speech.pieces(self.scheduler, 0)]
        _expect(all(p.dtype == np.float32 and p.ndim == 1 for p in pieces), "its audio is not mono float32")
        _expect(bool(np.abs(joined(pieces)).max() < 1.5), "its samples are not finite, or are far outside ±1")
        return Audio(joined(pieces), self.engine.rate_hz)

    def _run(self, work: Callable[[], Any]) -> Awaitable[Any]:
        return self.scheduler.submit(work, Urgency.WAITING, time.monotonic()).future


async def takes_almost_no_audio(trial: Trial) -> None:
    for length in (0, 1, 400):
        await trial.transcribe(np.zeros(length, np.float32))


async def hears_the_same_in_chunks_and_in_company(trial: Trial) -> None:
    clips = [*map(trial.spoken, SENTENCES)]
    alone = [await trial.transcribe(clip) for clip in clips]
    with closing(Hearing(trial.engine, trial.scheduler, "")) as abandoned:
        abandoned.hear(clips[0][::-1].copy())
        await asyncio.sleep(0.05)
    together = await asyncio.gather(*(trial.transcribe(clip, 0.137) for clip in reversed(clips)))
    _expect(together[::-1] == alone, f"it heard {alone} alone, and {together[::-1]} together")


async def hears_a_sentence_to_its_last_word(trial: Trial) -> None:
    """A wrong rate or scale shows here, as does a tail that is not flushed."""
    audio = trial.say(SENTENCES[0])
    cut = audio.samples[: round((audio.seconds - (trailing_silence_s(audio) or 0)) * audio.rate_hz)]
    heard = await trial.transcribe(Audio(cut, audio.rate_hz).at(trial.engine.rate_hz).samples)
    _expect(_is_near(SENTENCES[0], heard) and "river" in heard.lower(), f"it heard {heard!r}")


async def hears_nothing_in_silence_or_hiss(trial: Trial) -> None:
    for level in (0, 0.01):
        noise = np.random.default_rng(0).normal(0, level, 2 * trial.engine.rate_hz).astype(np.float32)
        _expect(not (heard := await trial.transcribe(noise)), f"it heard {heard!r}")


async def hears_35_seconds_whole(trial: Trial) -> None:
    pause = np.zeros(9 * trial.engine.rate_hz, np.float32)
    first, *others = map(trial.spoken, (*SENTENCES, SENTENCES[0]))
    heard = await trial.transcribe(joined([first, *(part for clip in others for part in (pause, clip))]))
    _expect(heard.lower().count("river") == 2, f"it heard {heard!r}")


async def takes_odd_text(trial: Trial) -> None:
    for text in ("", *ODD_TEXTS):
        await trial.read(f"Who built {text}?", text)
    await trial.read("", PASSAGE)


async def answers_the_same_in_company(trial: Trial) -> None:
    asked = [("When was the bridge opened?", PASSAGE), ("Who built the bridge?", FILLER * 3 + PASSAGE)] * 2
    alone = [(await trial.read(*pair)).text for pair in asked[:2]] * 2
    together = [answer.text for answer in await asyncio.gather(*(trial.read(*pair) for pair in asked))]
    _expect(together == alone, f"it answered {alone} alone, and {together} together")


async def finds_an_answer_after_800_tokens(trial: Trial) -> None:
    for passage in (PASSAGE, FILLER * 42 + PASSAGE):
        answer = await trial.read("When was the bridge opened?", passage)
        _expect("1932" in answer.text, f"it answered {answer.text!r}")


async def speaks_odd_text(trial: Trial) -> None:
    for text in ODD_TEXTS:
        await trial.speak(text)


async def speaks_several_answers_at_once(trial: Trial) -> None:
    texts = "No.", " ".join(SENTENCES)
    alone = [(await trial.speak(text)).seconds for text in texts] * 2
    together = [audio.seconds for audio in await asyncio.gather(*map(trial.speak, texts * 2))]
    _expect(np.allclose(together, alone, rtol=0.3, atol=0.3), f"it spoke {alone} s alone, and {together} together")


async def is_understood(trial: Trial) -> None:
    """A wrong rate or scale shows here."""
    audio = await trial.speak(SENTENCES[1])
    _expect(bool(np.abs(audio.samples).max() > 3 * AUDIBLE), "it is too quiet")
    _expect(1.5 < audio.seconds < 4.5, f"eight words took {audio.seconds:.1f} s: is rate_hz right?")
    _expect(_is_near(SENTENCES[1], heard := trial.hear(audio)), f"it sounded like {heard!r}")


Check = Callable[[Trial], Awaitable[None]]
OF_FORM: dict[Stage, list[Check]] = {
    "asr": [takes_almost_no_audio, hears_the_same_in_chunks_and_in_company],
    "qa": [takes_odd_text, answers_the_same_in_company],
    "tts": [speaks_odd_text, speaks_several_answers_at_once],
}
OF_MEANING: dict[Stage, list[Check]] = {
    "asr": [hears_a_sentence_to_its_last_word, hears_nothing_in_silence_or_hiss, hears_35_seconds_whole],
    "qa": [finds_an_answer_after_800_tokens],
    "tts": [is_understood],
}


async def faults(stage: Stage, trial: Trial, trained: bool) -> dict[str, str | None]:
    """For each check, what went wrong, or None. Only a model that is `trained` on English can pass those of meaning."""
    found: dict[str, str | None] = {}
    for check in OF_FORM[stage] + OF_MEANING[stage] * trained:
        name = check.__name__.replace("_", " ")
        try:
            await check(trial)
            found[name] = None
        except Exception as error:
            found[name] = cause(error)
    return found


def _is_near(said: str, heard: str) -> bool:
    errors, words = word_errors(said, heard)
    return errors <= words / 2


def _expect(holds: bool, fault: str) -> None:
    if not holds:
        raise Problem(fault)
