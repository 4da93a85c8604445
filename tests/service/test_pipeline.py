"""The pipeline's own rules, with engines that count what they are asked to do."""

import asyncio
import gc
import threading
import weakref
from contextlib import AsyncExitStack

import grpc
import numpy as np
import pytest

from speechsquad import wire
from speechsquad.components.qa import Answer
from speechsquad.components.work import Batched
from speechsquad.config import STAGES, Service
from speechsquad.service.pipeline import Pipeline
from speechsquad.service.riva.clients import RivaReader, RivaRecognizer, RivaSynthesizer
from speechsquad.service.riva.microservices import serving_stage
from speechsquad.service.scheduler import Urgency
from speechsquad.service.server import serving_pipeline

HOST, SECOND = "127.0.0.1", np.full(22050, 0.5, np.float32)


class Engines:
    """Hears one "la" in each second, answers with the question, and speaks a sample for each letter."""

    rate_hz = 22050

    def __init__(self):
        self.calls, self.listeners = [], weakref.WeakSet()

    def listen(self, passage):
        self.listeners.add(listener := Listener())
        return listener

    def read(self, question, passage):
        self.calls.append(question)
        return (yield Batched(self._answers, (question, passage)))

    def _answers(self, items):
        if any(passage == "broken" for _, passage in items):
            raise ValueError("a broken passage")
        return [Answer({"dots": "...", "endless": "endless"}.get(p, question.upper())) for question, p in items]

    def speak(self, text):
        self.calls.append(text)
        try:
            while text == "endless":
                yield np.zeros(20_000, np.float32)
        except GeneratorExit:
            self.calls.append("stopped")
            raise
        yield from (np.full(1, 0.5, np.float32) for letter in text if letter.isalpha())


class Listener:
    def guess(self, samples):
        return " ".join(["la"] * (len(samples) // 22000))

    finish = guess


SETTINGS = Service(
    work_ahead=True, oldest_first=True, reuse_no_answer=True, batch_size=4, max_streams=3, idle_timeout_s=4
)


@pytest.fixture(params=["single", "microservices"])
def within(request):
    """Runs `await test(pipeline, engines, infer)`, with the engines in the pipeline or behind Riva's API."""

    async def main(test):
        engines = Engines()
        async with AsyncExitStack() as stack:
            stages = [engines] * 3
            if request.param == "microservices":
                roomy = SETTINGS.model_copy(update={"max_streams": 9, "idle_timeout_s": 60})
                uris = [await stack.enter_async_context(serving_stage(s, engines, roomy, 2, HOST, 0)) for s in STAGES]
                clients = zip((RivaRecognizer, RivaReader, RivaSynthesizer), uris, strict=True)
                stages = [await asyncio.to_thread(client, [uri]) for client, uri in clients]
            pipeline = Pipeline(*stages, SETTINGS, workers=2)
            stack.callback(pipeline.scheduler.close)
            address = await stack.enter_async_context(serving_pipeline(pipeline, HOST, 0))
            channel = await stack.enter_async_context(grpc.aio.insecure_channel(address))
            path = f"/{wire.SERVICE}/{wire.METHOD}"
            engines.calls.clear()
            await test(
                pipeline, engines, channel.stream_stream(path, wire.Request.SerializeToString, wire.Response.FromString)
            )

    return lambda test: asyncio.run(main(test))


async def turn_of(pipeline, engines, early, late, passage="p", calls_ahead=2):
    calls = len(engines.calls) + calls_ahead
    with pipeline.turn(passage) as turn:
        turn.hear(early)
        await asyncio.sleep(0.1)
        await wait_for(lambda: len(engines.calls) >= calls)
        before = list(engines.calls)
        turn.hear(late)
        answer = await turn.answer(await turn.transcript())
        return before, answer.text, sum([len(piece) async for piece in turn.speech(answer.text)])


async def begin(infer, passage="p"):
    call, audio = infer(), {"sample_rate_hertz": 16000}
    await call.write(wire.Request(speech_squad_config={"input_audio_config": audio, "squad_context": passage}))
    await call.write(wire.Request(audio_content=bytes(40000)))
    return call


def test_a_right_guess_is_used_but_never_for_another_question(within):
    @within
    async def _(pipeline, engines, infer):
        assert await turn_of(pipeline, engines, SECOND, SECOND[:100]) == (["La?", "LA?"], "LA?", 2)
        assert engines.calls == ["La?", "LA?"]
        await turn_of(pipeline, engines, SECOND, SECOND[:100])
        assert engines.calls == ["La?", "LA?"] * 2


def test_a_wrong_guess_is_not_used(within):
    @within
    async def _(pipeline, engines, infer):
        assert await turn_of(pipeline, engines, SECOND, SECOND) == (["La?", "LA?"], "LA LA?", 4)


def test_an_answer_of_punctuation_has_audio(within):
    @within
    async def _(pipeline, engines, infer):
        assert (await turn_of(pipeline, engines, SECOND, SECOND, "dots", 1))[1:] == ("...", pipeline.tts.rate_hz // 5)


def test_an_item_that_raises_in_a_batch_fails_its_own_question_by_name(within):
    @within
    async def _(pipeline, engines, infer):
        calls = [await begin(infer, passage) for passage in ("broken", "p", "p")]
        await asyncio.gather(*(call.done_writing() for call in calls))
        assert await calls[0].code() == grpc.StatusCode.INTERNAL
        assert (await calls[0].details()).endswith("ValueError: a broken passage")
        assert [(await call.read()).metadata.squad_answer for call in calls[1:]] == ["LA?"] * 2


def test_clients_that_vanish_stall_or_stop_reading_leave_nothing_behind_and_one_too_many_is_refused(within):
    @within
    async def _(pipeline, engines, infer):
        deaf, vanishing, stalling = await begin(infer, "endless"), await begin(infer), await begin(infer)
        await wait_for(lambda: len(engines.listeners) == 3)
        assert await infer().code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        await deaf.done_writing()
        vanishing.cancel()
        assert await stalling.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        await wait_for(lambda: gc.collect() >= 0 and not engines.listeners and "stopped" in engines.calls)


async def wait_for(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.05)


def test_a_service_that_is_never_idle_keeps_no_finished_question():
    async def main():
        engines, gate = Engines(), threading.Event()
        pipeline = Pipeline(engines, engines, engines, SETTINGS, workers=2)
        pipeline.scheduler.submit(gate.wait, Urgency.WAITING, 0)
        try:
            for _ in range(3):
                before, answer, _ = await turn_of(pipeline, engines, SECOND, SECOND, calls_ahead=0)
                assert "La?" not in before and answer == "LA LA?"
            await asyncio.sleep(0)
            return len(engines.listeners)
        finally:
            gate.set()
            pipeline.scheduler.close()

    gc.disable()
    try:
        assert asyncio.run(main()) <= 1
    finally:
        gc.enable()
