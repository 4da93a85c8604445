"""The pipeline's own rules, with engines that count what they are asked to do."""

import asyncio
import gc
import threading
import weakref

import grpc
import numpy as np
import pytest

from speechsquad import wire
from speechsquad.components.qa import Answer
from speechsquad.config import Service
from speechsquad.service.pipeline import Pipeline
from speechsquad.service.scheduler import Urgency
from speechsquad.service.server import listening

SECOND = np.ones(16000, np.float32)


class Engines:
    """Hears one "la" in each second, answers with the question, and speaks a sample for each letter."""

    rate_hz = 16000

    def __init__(self):
        self.calls, self.listeners = [], weakref.WeakSet()

    def listen(self, passage):
        self.listeners.add(listener := Listener())
        return listener

    def read(self, question, passage):
        self.calls.append(question)
        if passage == "broken":
            raise ValueError("a broken passage")
        return Answer("..." if passage == "dots" else question.upper())

    def speak(self, text):
        self.calls.append(text)
        yield from (np.ones(1, np.float32) for letter in text if letter.isalpha())


class Listener:
    def guess(self, samples):
        return " ".join(["la"] * (len(samples) // 16000))

    finish = guess


@pytest.fixture
def pipeline():
    engines = Engines()
    settings = Service(
        work_ahead=True, oldest_first=True, reuse_no_answer=True, batch_size=1, max_streams=2, idle_timeout_s=0.5
    )
    pipeline = Pipeline(engines, engines, engines, settings, workers=2)
    engines.calls.clear()
    yield pipeline
    pipeline.scheduler.close()


async def turn_of(pipeline, early, late, passage="p"):
    with pipeline.turn(passage) as turn:
        turn.hear(early)
        await asyncio.sleep(0.2)
        before = list(pipeline.qa.calls)
        turn.hear(late)
        answer = await turn.answer(await turn.transcript())
        return before, answer.text, sum([len(piece) async for piece in turn.speech(answer.text)])


def test_a_right_guess_is_used_but_never_for_another_question(pipeline):
    assert asyncio.run(turn_of(pipeline, SECOND, SECOND[:100])) == (["la?", "LA?"], "LA?", 2)
    assert pipeline.qa.calls == ["la?", "LA?"]
    asyncio.run(turn_of(pipeline, SECOND, SECOND[:100]))
    assert pipeline.qa.calls == ["la?", "LA?"] * 2


def test_a_wrong_guess_is_not_used(pipeline):
    assert asyncio.run(turn_of(pipeline, SECOND, SECOND)) == (["la?", "LA?"], "LA LA?", 4)


def test_an_answer_of_punctuation_has_audio(pipeline):
    assert asyncio.run(turn_of(pipeline, SECOND, SECOND, "dots"))[1:] == ("...", 3200)


def served(pipeline, client):
    async def main():
        async with listening(pipeline, "127.0.0.1", 0) as address, grpc.aio.insecure_channel(address) as channel:
            path = f"/{wire.SERVICE}/{wire.METHOD}"
            infer = channel.stream_stream(path, wire.Request.SerializeToString, wire.Response.FromString)

            async def begin(passage="p"):
                call, audio = infer(), {"sample_rate_hertz": 16000}
                await call.write(
                    wire.Request(speech_squad_config={"input_audio_config": audio, "squad_context": passage})
                )
                await call.write(wire.Request(audio_content=bytes(32000)))
                return call

            await client(begin, infer)

    asyncio.run(main())


def test_an_engine_fault_fails_its_question_by_name(pipeline):
    async def client(begin, _):
        broken, fine = await begin("broken"), await begin()
        for call in (broken, fine):
            await call.done_writing()
        assert (await broken.code(), await broken.details()) == (
            grpc.StatusCode.INTERNAL,
            "ValueError: a broken passage",
        )
        assert (await fine.read()).metadata.squad_answer == "LA?"

    served(pipeline, client)


def test_clients_that_vanish_or_stall_leave_nothing_behind_and_one_too_many_is_refused(pipeline):
    async def client(begin, infer):
        vanishing, stalling = await begin(), await begin()
        await asyncio.sleep(0.1)
        assert len(pipeline.asr.listeners) == 2
        assert await infer().code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        vanishing.cancel()
        assert await stalling.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        await asyncio.sleep(0.1)
        gc.collect()
        assert len(pipeline.asr.listeners) == 0

    served(pipeline, client)


def test_a_service_that_is_never_idle_keeps_no_finished_question(pipeline):
    async def main():
        gate = threading.Event()
        pipeline.scheduler.submit(gate.wait, Urgency.WAITING, 0)
        try:
            for _ in range(5):
                before, answer, _ = await turn_of(pipeline, SECOND, SECOND)
                assert "la?" not in before and answer == "LA LA?"
            return len(pipeline.asr.listeners)
        finally:
            gate.set()

    gc.disable()
    try:
        assert asyncio.run(main()) <= 1
    finally:
        gc.enable()
