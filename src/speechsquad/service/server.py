"""The pipeline behind NVIDIA's SpeechSquad protocol."""

import asyncio
import gc
import logging
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import grpc
import numpy as np
import uvloop
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from speechsquad import wire
from speechsquad.audio import MAX_RATE_HZ, MIN_RATE_HZ, Samples
from speechsquad.errors import Problem, cause
from speechsquad.service.intake import Intake, Resampler
from speechsquad.service.pipeline import Pipeline, Turn, as_question

MAX_PASSAGE_CHARACTERS = 100_000
MAX_CHANNELS = 8
MAX_PIECE_SAMPLES = 1 << 18  # 1 MB, well under a client's default limit for a message

log = logging.getLogger(__name__)


class _BadRequest(Exception):
    pass


class _Stream:
    """One call, which is one question."""

    def __init__(self, pipeline: Pipeline, call: Any) -> None:
        self._pipeline, self._call = pipeline, call

    async def run(self) -> None:
        request = await self._read()
        if request is None or not request.HasField("speech_squad_config"):
            raise _BadRequest("the first message must be the config")
        config = request.speech_squad_config
        _check(config)
        with self._pipeline.turn(config.squad_context) as turn:
            await self._listen(turn, config.input_audio_config)
            await self._reply(turn, config.output_audio_config.sample_rate_hertz or wire.ANSWER_RATE_HZ)

    async def _listen(self, turn: Turn, audio: wire.AudioConfig) -> None:
        intake = Intake(audio.sample_rate_hertz, audio.audio_channel_count or 1, self._pipeline.asr.rate_hz)
        try:
            while (request := await self._read()) is not None:
                if request.HasField("speech_squad_config"):
                    raise _BadRequest("the config was sent twice")
                if len(samples := intake.push(request.audio_content)):
                    turn.hear(samples)
            turn.hear(intake.close())
        except Problem as error:
            raise _BadRequest(str(error)) from error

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
        await self._write(wire.Response(metadata=text))
        resampler = Resampler(self._pipeline.tts.rate_hz, rate_hz)
        async for piece in turn.speech(answer.text):
            times.append(time.perf_counter())
            await self._play(resampler.push(piece))
        await self._play(resampler.flush())
        timings = dict(zip(wire.STAGE_TIMINGS.values(), 1000 * np.diff(times[:4]), strict=True))
        await self._write(wire.Response(metadata=wire.Meta(component_timing=timings)))

    async def _play(self, samples: Samples) -> None:
        for start in range(0, len(samples), MAX_PIECE_SAMPLES):
            piece = np.clip(samples[start : start + MAX_PIECE_SAMPLES], -1, 1).astype("<f4")
            await self._write(wire.Response(audio_content=piece.tobytes()))

    async def _read(self) -> wire.Request | None:
        async with asyncio.timeout(self._pipeline.settings.idle_timeout_s):
            request = await self._call.read()
        return None if request is grpc.aio.EOF else request

    async def _write(self, response: wire.Response) -> None:
        async with asyncio.timeout(self._pipeline.settings.idle_timeout_s):
            await self._call.write(response)


def _check(config: wire.StreamConfig) -> None:
    heard, spoken = config.input_audio_config, config.output_audio_config
    for side, rate_hz in (("input", heard.sample_rate_hertz), ("output", spoken.sample_rate_hertz or MIN_RATE_HZ)):
        if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
            raise _BadRequest(f"the {side} sample_rate_hertz is {rate_hz}, outside {MIN_RATE_HZ} to {MAX_RATE_HZ}")
    if heard.encoding or spoken.encoding:
        raise _BadRequest("the encoding must be LINEAR_PCM")
    if not 0 <= heard.audio_channel_count <= MAX_CHANNELS or spoken.audio_channel_count not in (0, 1):
        raise _BadRequest(f"audio_channel_count must be 1 to {MAX_CHANNELS} for the input, and 1 for the output")
    if len(config.squad_context) > MAX_PASSAGE_CHARACTERS:
        raise _BadRequest(f"the passage is longer than the limit of {MAX_PASSAGE_CHARACTERS} characters")


@asynccontextmanager
async def listening(pipeline: Pipeline, host: str, port: int) -> AsyncIterator[str]:
    """Serve, and give the address. Port 0 takes a free one."""

    async def infer(_: object, call: Any) -> None:
        try:
            await _Stream(pipeline, call).run()
        except _BadRequest as error:
            await call.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except TimeoutError:
            await call.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "the client neither sent nor read for idle_timeout_s")
        except grpc.aio.InternalError:
            pass  # a write found that the client has gone
        except Exception as error:
            log.exception("A question failed")
            await call.abort(grpc.StatusCode.INTERNAL, cause(error)[:500])

    method = grpc.stream_stream_rpc_method_handler(infer, wire.Request.FromString, wire.Response.SerializeToString)
    server = grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler(wire.SERVICE, {wire.METHOD: method})],
        options=[
            # By default, a second server would share a busy port and take half of its load in silence;
            ("grpc.so_reuseport", 0),
            # and calls would be cancelled at random once 1,000 were waiting to be accepted.
            ("grpc.server.max_pending_requests", pipeline.settings.max_streams),
            ("grpc.server.max_pending_requests_hard_limit", 2 * pipeline.settings.max_streams),
        ],
        maximum_concurrent_rpcs=pipeline.settings.max_streams,
    )
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    await checks.set(wire.SERVICE, health_pb2.HealthCheckResponse.SERVING)
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    try:
        port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError as error:
        raise Problem(f"Cannot listen on {host}:{port}: the port is in use, or the host is not this machine") from error
    await server.start()
    try:
        yield f"{host}:{port}"
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(grace=2)


def serve_forever(pipeline: Pipeline, host: str, port: int, on_ready: Callable[[str], object]) -> None:
    async def serve() -> None:
        async with listening(pipeline, host, port) as address:
            on_ready(address)
            await asyncio.Future()

    gc.freeze()  # a full collection over the libraries' objects would show in the tail latency
    sys.setswitchinterval(0.001)
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        try:
            runner.run(serve())
        finally:
            pipeline.scheduler.close()
