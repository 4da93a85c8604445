"""The pipeline behind NVIDIA's SpeechSquad protocol."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import numpy as np

from speechsquad import wire
from speechsquad.audio import MIN_RATE_HZ, Samples
from speechsquad.errors import BadInput
from speechsquad.intake import MAX_CHANNELS, Intake, Resampler
from speechsquad.service.calls import MAX_PIECE_SAMPLES, Call, check_rate, check_text, listening, method
from speechsquad.service.pipeline import Pipeline, Turn, as_question
from speechsquad.service.riva import RELAYED_TIMINGS


class _Stream:
    """One call, which is one question."""

    def __init__(self, pipeline: Pipeline, call: Call) -> None:
        self._pipeline, self._call = pipeline, call
        self._timings: dict[str, float] = {}

    async def run(self) -> None:
        request = await self._call.read()
        if request is None or not request.HasField("speech_squad_config"):
            raise BadInput("the first message must be the config")
        config = request.speech_squad_config
        _check(config)
        heard = config.input_audio_config
        intake = Intake(heard.sample_rate_hertz, heard.audio_channel_count or 1, self._pipeline.asr.rate_hz)
        RELAYED_TIMINGS.set(self._timings)
        with self._pipeline.turn(config.squad_context) as turn:
            await self._listen(turn, intake)
            await self._reply(turn, config.output_audio_config.sample_rate_hertz or wire.ANSWER_RATE_HZ)

    async def _listen(self, turn: Turn, intake: Intake) -> None:
        while (request := await self._call.read()) is not None:
            if request.HasField("speech_squad_config"):
                raise BadInput("the config was sent twice")
            if len(samples := intake.push(request.audio_content)):
                turn.hear(samples)
        turn.hear(intake.close())

    async def _reply(self, turn: Turn, rate_hz: int) -> None:
        times = [time.perf_counter()]
        transcript = await turn.transcript()
        times.append(time.perf_counter())
        answer = await turn.answer(transcript)
        times.append(time.perf_counter())
        text = wire.Meta(
            squad_question=as_question(transcript),
            squad_answer=answer.text,
            squad_confidence=answer.confidence,
            asr_transcription=transcript,
        )
        await self._call.write(wire.Response(metadata=text))
        resampler = Resampler(self._pipeline.tts.rate_hz, rate_hz)
        async for piece in turn.speech(answer.text):
            times.append(time.perf_counter())
            await self._play(resampler.push(piece))
        await self._play(resampler.flush())
        self._timings.update(zip(wire.STAGE_TIMINGS.values(), 1000 * np.diff(times[:4]), strict=True))
        await self._call.write(wire.Response(metadata=wire.Meta(component_timing=self._timings)))

    async def _play(self, samples: Samples) -> None:
        for start in range(0, len(samples), MAX_PIECE_SAMPLES):
            piece = np.clip(samples[start : start + MAX_PIECE_SAMPLES], -1, 1).astype("<f4")
            await self._call.write(wire.Response(audio_content=piece.tobytes()))


def _check(config: wire.StreamConfig) -> None:
    heard, spoken = config.input_audio_config, config.output_audio_config
    check_rate("the input sample_rate_hertz", heard.sample_rate_hertz)
    check_rate("the output sample_rate_hertz", spoken.sample_rate_hertz or MIN_RATE_HZ)
    if heard.encoding or spoken.encoding:
        raise BadInput("the encoding must be LINEAR_PCM")
    if not 0 <= heard.audio_channel_count <= MAX_CHANNELS or spoken.audio_channel_count not in (0, 1):
        raise BadInput(f"audio_channel_count must be 1 to {MAX_CHANNELS} for the input, and 1 for the output")
    check_text("passage", config.squad_context)


@asynccontextmanager
async def serving_pipeline(pipeline: Pipeline, host: str, port: int) -> AsyncIterator[str]:
    await pipeline.warm_up()
    infer = method(lambda _, call: _Stream(pipeline, call).run(), wire.Request, pipeline.settings, streams=True)
    async with listening(wire.SERVICE, {wire.METHOD: infer}, pipeline.settings, host, port) as address:
        yield address
