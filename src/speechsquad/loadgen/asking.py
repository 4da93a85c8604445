"""Speaks one question in real time, and listens for its answer all the while."""

import asyncio
import mmap
import time
from contextlib import suppress
from typing import Any

import grpc

from speechsquad import wire
from speechsquad.errors import Problem
from speechsquad.loadgen.listening import Listening, WrongFormat
from speechsquad.loadgen.plan import RATE_HZ, Clip, Load
from speechsquad.records import Record


class Asker:
    def __init__(self, channel: grpc.aio.Channel, audio: mmap.mmap, load: Load) -> None:
        self._infer = channel.stream_stream(
            f"/{wire.SERVICE}/{wire.METHOD}", wire.Request.SerializeToString, wire.Response.FromString
        )
        self._audio, self._load = audio, load
        self._origin = time.monotonic()

    def now(self) -> float:
        return time.monotonic() - self._origin

    async def ask(self, clip: Clip, record: Record) -> None:
        """Fill in the record. A failure is noted there, and not raised."""
        record.started_s = self.now()
        call, listening = self._infer(), Listening(record, self._load.answer_format)
        try:
            async with asyncio.timeout(self._load.timeout_s + clip.seconds) as patience:
                speaking = asyncio.create_task(self._speak(call, clip, record))
                try:
                    while (response := await call.read()) is not grpc.aio.EOF:
                        listening.take(response, now := self.now())
                        if response.audio_content:
                            unspoken_s = max(0, record.started_s + clip.seconds - now)
                            patience.reschedule(asyncio.get_running_loop().time() + unspoken_s + self._load.timeout_s)
                finally:
                    record.ended_s = self.now()
                    speaking.cancel()
                    call.cancel()
            if not record.packets:
                record.error = "no audio came"
        except grpc.aio.AioRpcError as error:
            record.error = f"{error.code().name}: {error.details()}"
        except TimeoutError:
            record.error = f"TIMEOUT: no progress from the server for timeout_s={self._load.timeout_s:g}"
        except WrongFormat:
            raise
        except Problem as error:
            record.error = str(error)

    async def _speak(self, call: Any, clip: Clip, record: Record) -> None:
        step = RATE_HZ * self._load.chunk_ms // 1000 * 2
        config = wire.StreamConfig(
            input_audio_config=wire.AudioConfig(sample_rate_hertz=RATE_HZ, **_MONO_ENGLISH),
            output_audio_config=wire.AudioConfig(sample_rate_hertz=wire.ANSWER_RATE_HZ, **_MONO_ENGLISH),
            squad_context=clip.passage,
        )
        with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):  # the reader learns why
            await call.write(wire.Request(speech_squad_config=config))
            for start in range(0, clip.size, step):
                end = min(start + step, clip.size)
                due, free = record.started_s + end / 2 / RATE_HZ, self.now()
                while (now := self.now()) < due:
                    await asyncio.sleep(max(due - now, 0.001))
                record.backpressure_ms.append(round(1000 * max(0, free - due), 3))
                record.send_lag_ms.append(round(1000 * (now - max(due, free)), 3))
                if end == clip.size:
                    record.last_sent_s = due if free > due else now
                await call.write(wire.Request(audio_content=self._audio[clip.offset + start : clip.offset + end]))
            await call.done_writing()


_MONO_ENGLISH: dict[str, Any] = {"language_code": "en-US", "audio_channel_count": 1}
