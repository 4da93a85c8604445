"""One engine behind Riva's API."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import Any, ClassVar

import numpy as np
from riva.client.proto import riva_asr_pb2 as asr_api
from riva.client.proto import riva_nlp_pb2 as qa_api
from riva.client.proto import riva_tts_pb2 as tts_api
from riva.client.proto.riva_audio_pb2 import ENCODING_UNSPECIFIED, LINEAR_PCM

from speechsquad.audio import Audio
from speechsquad.config import Service, Stage
from speechsquad.errors import BadInput, Problem, cause
from speechsquad.intake import Intake, Resampler
from speechsquad.service.calls import MAX_PIECE_SAMPLES, Call, check_rate, check_text, listening, method
from speechsquad.service.engines import describe
from speechsquad.service.riva import AHEAD, OURS, PASSAGE, SERVICES, TIMINGS
from speechsquad.service.scheduler import Scheduler, Urgency
from speechsquad.service.stages import Hearing, Speech

MAX_MESSAGE_MB = 32  # `Recognize` takes a whole question in one
MAX_SPOKEN_BYTES = 2000


class _Microservice:
    stage: ClassVar[Stage]

    def __init__(self, engine: Any, scheduler: Scheduler, settings: Service) -> None:
        self._engine, self._scheduler, self._settings = engine, scheduler, settings

    def _config_method(self, request: Any, response: Any) -> Any:
        described = describe(self._engine) | {OURS: "1", "rate_hz": str(getattr(self._engine, "rate_hz", ""))}

        async def get(*_: object) -> Any:
            return response(model_config=[{"model_name": described["model"], "parameters": described}])

        return method(get, request, self._settings, streams=False)

    def _run(self, work: Callable[[], Any], call: Call | None = None) -> asyncio.Future[Any]:
        ahead = call and any(key == AHEAD for key, _ in call.context.invocation_metadata())
        job = self._scheduler.submit(work, Urgency.AHEAD if ahead else Urgency.WAITING, time.monotonic())
        job.future.add_done_callback(lambda future: self._scheduler.drop(job) if future.cancelled() else None)
        return job.future

    def _took(self, call: Call, began: float) -> None:
        call.context.set_trailing_metadata(((TIMINGS[self.stage], f"{1000 * (time.perf_counter() - began):.3f}"),))


class Recognition(_Microservice):
    stage = "asr"

    def methods(self) -> dict[str, Any]:
        return {
            "Recognize": method(self._whole, asr_api.RecognizeRequest, self._settings, streams=False),
            "StreamingRecognize": method(self._stream, asr_api.StreamingRecognizeRequest, self._settings, streams=True),
            "GetRivaSpeechRecognitionConfig": self._config_method(
                asr_api.RivaSpeechRecognitionConfigRequest, asr_api.RivaSpeechRecognitionConfigResponse
            ),
        }

    async def warm_up(self) -> None:
        """On a tone that comes and goes, since an engine may skip steady sound."""
        time_s = np.arange(self._engine.rate_hz) / self._engine.rate_hz
        with closing(Hearing(self._engine, self._scheduler, "A passage.")) as hearing:
            hearing.hear((0.2 * np.sin(3000 * time_s) * (time_s % 0.5 < 0.1)).astype(np.float32))
            await hearing.transcript()

    async def _whole(self, request: Any, call: Call) -> Any:
        began, intake = time.perf_counter(), self._intake(request.config)
        with closing(self._hearing(request.config)) as hearing:
            hearing.hear(intake.push(request.audio))
            hearing.hear(intake.close())
            result = _result(await hearing.transcript(), intake)
        self._took(call, began)
        return asr_api.RecognizeResponse(results=[result], id=request.id)

    async def _stream(self, _: object, call: Call) -> None:
        first = await call.read()
        if first is None or not first.HasField("streaming_config"):
            raise BadInput("the first message must be the config")
        intake, writing = self._intake(first.streaming_config.config), asyncio.Lock()

        async def say(transcript: str, is_final: bool) -> None:
            result = _result(transcript, intake) | {"is_final": is_final}
            await call.write(asr_api.StreamingRecognizeResponse(results=[result], id=first.id))

        async def guess() -> None:
            with suppress(Exception):  # the final pass meets the same fault, and reports it
                async for transcript in hearing.guesses():
                    if first.streaming_config.interim_results:
                        async with writing:
                            await say(transcript, is_final=False)

        with closing(self._hearing(first.streaming_config.config)) as hearing:
            guessing = asyncio.create_task(guess() if self._settings.work_ahead else asyncio.sleep(0))
            try:
                while (request := await call.read()) is not None:
                    if request.HasField("streaming_config"):
                        raise BadInput("the config was sent twice")
                    if len(samples := intake.push(request.audio_content)):
                        hearing.hear(samples)
                began = time.perf_counter()
                await writing.acquire()  # gRPC cannot take a write back
            finally:
                guessing.cancel()
            hearing.hear(intake.close())
            transcript = await hearing.transcript()
        self._took(call, began)
        await say(transcript, is_final=True)

    def _intake(self, config: Any) -> Intake:
        if config.encoding not in (LINEAR_PCM, ENCODING_UNSPECIFIED):
            raise BadInput("the encoding must be LINEAR_PCM")
        return Intake(config.sample_rate_hertz or None, config.audio_channel_count or None, self._engine.rate_hz)

    def _hearing(self, config: Any) -> Hearing:
        check_text("passage", passage := config.custom_configuration.get(PASSAGE, ""))
        return Hearing(self._engine, self._scheduler, passage)


def _result(transcript: str, intake: Intake) -> dict[str, Any]:
    return {"alternatives": [{"transcript": transcript}], "channel_tag": 1, "audio_processed": intake.seconds}


class Reading(_Microservice):
    stage = "qa"

    def methods(self) -> dict[str, Any]:
        return {
            "NaturalQuery": method(self._query, qa_api.NaturalQueryRequest, self._settings, streams=False),
            "GetRivaNLPConfig": self._config_method(qa_api.RivaNLPConfigRequest, qa_api.RivaNLPConfigResponse),
        }

    async def warm_up(self) -> None:
        await self._run(partial(self._engine.read, "When was it opened?", "The bridge was opened in 1932. " * 20))

    async def _query(self, request: Any, call: Call) -> Any:
        began = time.perf_counter()
        check_text("passage", request.context)
        check_text("question", request.query)
        answer = await self._run(partial(self._engine.read, request.query, request.context), call)
        self._took(call, began)
        return qa_api.NaturalQueryResponse(results=[{"answer": answer.text, "score": answer.confidence}], id=request.id)


class Synthesis(_Microservice):
    stage = "tts"

    def methods(self) -> dict[str, Any]:
        return {
            "Synthesize": method(self._whole, tts_api.SynthesizeSpeechRequest, self._settings, streams=False),
            "SynthesizeOnline": method(self._stream, tts_api.SynthesizeSpeechRequest, self._settings, streams=True),
            "GetRivaSynthesisConfig": self._config_method(
                tts_api.RivaSynthesisConfigRequest, tts_api.RivaSynthesisConfigResponse
            ),
        }

    async def warm_up(self) -> None:
        await self._run(Speech(self._engine, "The bridge was opened in 1932.").advance)

    async def _whole(self, request: Any, call: Call) -> Any:
        audio = b"".join([piece async for piece in self._pcm(request, call)])
        return tts_api.SynthesizeSpeechResponse(audio=audio, id=request.id)

    async def _stream(self, _: object, call: Call) -> None:
        while (request := await call.read()) is not None:
            async for piece in self._pcm(request, call):
                for start in range(0, len(piece), 2 * MAX_PIECE_SAMPLES):
                    audio = piece[start : start + 2 * MAX_PIECE_SAMPLES]
                    await call.write(tts_api.SynthesizeSpeechResponse(audio=audio, id=request.id))

    async def _pcm(self, request: Any, call: Call) -> AsyncIterator[bytes]:
        began, since, rate_hz = time.perf_counter(), time.monotonic(), request.sample_rate_hz or self._engine.rate_hz
        if request.encoding not in (LINEAR_PCM, ENCODING_UNSPECIFIED):
            raise BadInput("the encoding must be LINEAR_PCM")
        check_rate("sample_rate_hz", rate_hz)
        check_text("text", request.text, MAX_SPOKEN_BYTES)
        speech: Speech = await self._run(Speech(self._engine, request.text).advance, call)
        self._took(call, began)
        resampler = Resampler(self._engine.rate_hz, rate_hz)
        async for piece in speech.pieces(self._scheduler, since):
            yield Audio(resampler.push(piece), rate_hz).pcm16()
        yield Audio(resampler.flush(), rate_hz).pcm16()


@asynccontextmanager
async def serving_stage(
    stage: Stage, engine: Any, settings: Service, workers: int, host: str, port: int
) -> AsyncIterator[str]:
    with closing(Scheduler(workers, settings.batch_size, settings.oldest_first)) as scheduler:
        face: Any = {"asr": Recognition, "qa": Reading, "tts": Synthesis}[stage](engine, scheduler, settings)
        try:
            await face.warm_up()
        except Exception as error:
            raise Problem(f"The warm-up of {stage} failed: {cause(error)}") from error
        async with listening(SERVICES[stage], face.methods(), settings, host, port, MAX_MESSAGE_MB) as address:
            yield address
