"""Engines that are clients of Riva's API. They wait on the event loop, so they take no core."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any, ClassVar

import grpc
from pydantic import BeforeValidator, Field
from riva.client.proto import riva_asr_pb2 as asr_api
from riva.client.proto import riva_nlp_pb2 as qa_api
from riva.client.proto import riva_tts_pb2 as tts_api
from riva.client.proto.riva_asr_pb2_grpc import RivaSpeechRecognitionStub
from riva.client.proto.riva_audio_pb2 import LINEAR_PCM
from riva.client.proto.riva_nlp_pb2_grpc import RivaLanguageUnderstandingStub
from riva.client.proto.riva_tts_pb2_grpc import RivaSpeechSynthesisStub

from speechsquad.audio import Audio, Samples
from speechsquad.components.qa import Answer
from speechsquad.config import Address, Connection, Rate, listed
from speechsquad.endpoint import ENDED, endpoint, write
from speechsquad.intake import Intake
from speechsquad.service.riva import OURS, PASSAGE
from speechsquad.service.riva.replicas import Replicas

Addresses = Annotated[list[Address], BeforeValidator(listed), Field(min_length=1)]


class _Client:
    api: ClassVar[tuple[str, Any, str, Any]]  # the stage, its stub, and the method and request that list its models

    def __init__(self, uri: list[str], connection: Connection | None, timeout_s: float) -> None:
        """With no `connection`, the servers are those that the runner started, and are sent no metadata."""
        stage, stub, method, request = self.api
        variable = f"SPEECHSQUAD_{stage.upper()}_METADATA" if connection else ""
        servers = [endpoint(address, f"{stage}.connection", variable, **dict(connection or {})) for address in uri]
        self.replicas, self.timeout_s = Replicas(stage, servers, stub), timeout_s
        models = self.replicas.models(method, request(), timeout_s)
        self.ours: dict[str, str] = next((dict(m.parameters) for m in models if OURS in m.parameters), {})
        self.works_ahead = bool(self.ours)
        names = ", ".join(dict.fromkeys(model.model_name for model in models)) or "not stated"
        devices = ", ".join(dict.fromkeys(m.parameters["device"] for m in models)) if self.ours else "not stated"
        where = f" at {', '.join(uri)}" if connection else ""
        self.version, self.device = names + where, devices + where
        self.precision = self.ours.get("precision", "not stated")


class RivaRecognizer(_Client):
    api = "asr", RivaSpeechRecognitionStub, "GetRivaSpeechRecognitionConfig", asr_api.RivaSpeechRecognitionConfigRequest

    def __init__(
        self,
        uri: Addresses,
        connection: Connection | None = None,
        model: str | None = None,
        language: str = "en-US",
        use_passage: bool = True,
        timeout_s: float = 120,
    ) -> None:
        super().__init__(uri, connection, timeout_s)
        self.rate_hz = int(self.ours.get("rate_hz", 16_000))
        self.use_passage = use_passage and self.ours.get("passage_help") == "yes"
        self._sends_passage = use_passage and bool(self.ours)
        self._config = {"encoding": LINEAR_PCM, "sample_rate_hertz": self.rate_hz, "audio_channel_count": 1}
        self._config |= {"language_code": language, "model": model, "max_alternatives": 1}

    def listen(self, passage: str) -> "_Listener":
        config = self._config | {"custom_configuration": {PASSAGE: passage} if self._sends_passage else {}}
        return _Listener(self, {"config": config, "interim_results": self.works_ahead})


class _Listener:
    def __init__(self, client: RivaRecognizer, config: dict[str, Any]) -> None:
        self._client = client
        self._requests: asyncio.Queue[Any] = asyncio.Queue()
        self._requests.put_nowait(asr_api.StreamingRecognizeRequest(streaming_config=config))
        self._latest, self._changed = "", asyncio.Event()
        self._call: asyncio.Task[str] | None = None

    async def feed(self, samples: Samples) -> None:
        rate_hz = self._client.rate_hz
        for start in range(0, len(samples), rate_hz):
            audio = Audio(samples[start : start + rate_hz], rate_hz).pcm16()
            self._requests.put_nowait(asr_api.StreamingRecognizeRequest(audio_content=audio))
            self._call = self._call or asyncio.create_task(self._recognize())

    async def interim(self) -> AsyncIterator[str]:
        while await self._changed.wait():
            self._changed.clear()
            yield self._latest

    async def finish(self, samples: Samples) -> str:
        await self.feed(samples)
        self._requests.put_nowait(None)
        return await self._call if self._call else ""

    def close(self) -> None:
        if self._call and not self._call.cancel() and not self._call.cancelled():
            self._call.exception()  # nobody is left to hear of it
        self._call = None

    async def _recognize(self) -> str:
        """A server may end a result at each pause."""
        finals: list[str] = []
        with self._client.replicas.call("StreamingRecognize") as call:
            async with asyncio.timeout(None) as patience:
                sending = asyncio.create_task(self._send(call, patience))
                try:
                    while (response := await call.read()) is not grpc.aio.EOF:
                        for result in response.results:
                            text = result.alternatives[0].transcript.strip() if result.alternatives else ""
                            if result.is_final:
                                finals.append(text)
                            elif text:
                                self._latest = " ".join([*finals, text])
                                self._changed.set()
                finally:
                    sending.cancel()
            await self._client.replicas.relay_timing(call)
        return " ".join(filter(None, finals))

    async def _send(self, call: Any, patience: asyncio.Timeout) -> None:
        with suppress(*ENDED):
            while request := await self._requests.get():
                patience.reschedule(asyncio.get_running_loop().time() + self._client.timeout_s)
                await write(call, request.SerializeToString())
            await call.done_writing()


class RivaReader(_Client):
    api = "qa", RivaLanguageUnderstandingStub, "GetRivaNLPConfig", qa_api.RivaNLPConfigRequest

    def __init__(self, uri: Addresses, connection: Connection | None = None, timeout_s: float = 120) -> None:
        super().__init__(uri, connection, timeout_s)

    async def read(self, question: str, passage: str) -> Answer:
        request = qa_api.NaturalQueryRequest(query=question, context=passage, top_n=1)
        with self.replicas.call("NaturalQuery", request) as call:
            async with asyncio.timeout(self.timeout_s):
                results = (await call).results
            await self.replicas.relay_timing(call)
        return Answer(results[0].answer.strip(), results[0].score) if results else Answer("")


class RivaSynthesizer(_Client):
    api = "tts", RivaSpeechSynthesisStub, "GetRivaSynthesisConfig", tts_api.RivaSynthesisConfigRequest

    def __init__(
        self,
        uri: Addresses,
        connection: Connection | None = None,
        voice: str | None = None,
        language: str = "en-US",
        rate_hz: Rate = 22_050,
        timeout_s: float = 120,
    ) -> None:
        super().__init__(uri, connection, timeout_s)
        self.rate_hz = rate_hz
        self._request = {"voice_name": voice, "language_code": language, "encoding": LINEAR_PCM}

    async def speak(self, text: str) -> AsyncIterator[Samples]:
        request = tts_api.SynthesizeSpeechRequest(text=text, sample_rate_hz=self.rate_hz, **self._request)
        intake = Intake(self.rate_hz, 1, self.rate_hz)
        with self.replicas.call("SynthesizeOnline") as call:
            with suppress(*ENDED):
                await asyncio.wait_for(write(call, request.SerializeToString()), self.timeout_s)
                await call.done_writing()
            while (response := await asyncio.wait_for(call.read(), self.timeout_s)) is not grpc.aio.EOF:
                yield intake.push(response.audio)
            await self.replicas.relay_timing(call)
