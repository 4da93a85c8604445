"""Speaks one question in real time, and listens for its answer all the while."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from speechsquad import wire
from speechsquad.endpoint import ENDED, write
from speechsquad.errors import Problem
from speechsquad.loadgen.connections import Connections
from speechsquad.loadgen.plan import RATE_HZ, Share, SpokenQuestion
from speechsquad.loadgen.receiving import Receiver, WrongFormat
from speechsquad.records import Record


class Asker:
    def __init__(self, connections: Connections, share: Share) -> None:
        self._connections, self._audio_fd, self._server = connections, share.audio_fd, share.plan.server
        self._chunk_ms = share.plan.chunk_ms
        self._origin = time.monotonic()

    def now(self) -> float:
        return time.monotonic() - self._origin

    async def until(self, due_s: float) -> float:
        """Wait, never ending early, and give the time."""
        while (now := self.now()) < due_s:
            await asyncio.sleep(due_s - now + 0.0005)  # the loop rounds to whole milliseconds
        return now

    def own_delay_s(self) -> float:
        return self._connections.own_delay_s

    async def ask(
        self, clip: SpokenQuestion, record: Record, receiver: Receiver, on_sent: Callable[[], object]
    ) -> None:
        """Fill in the record. A failure is noted there, and not raised."""
        timeout_s, loop = self._server.timeout_s, asyncio.get_running_loop()
        record.started_s = self.now()
        try:
            async with asyncio.timeout(timeout_s + clip.seconds) as patience:
                with self._connections.call() as call:
                    speaking = loop.create_task(self._speak(call, clip, record, on_sent))
                    try:
                        while (message := await call.read()) is not grpc.aio.EOF:
                            now, response = self.now(), wire.Response.FromString(message)
                            if not record.packets:
                                record.receive_lag_ms = round(1000 * self._connections.own_delay_s, 3)
                            if receiver.take(response, now):
                                unspoken_s = max(0, record.started_s + clip.seconds - now)
                                patience.reschedule(loop.time() + unspoken_s + timeout_s)
                    finally:
                        record.ended_s = self.now()
                        speaking.cancel()
            if not record.packets:
                record.error = "no audio came"
        except grpc.aio.AioRpcError as error:
            record.error = self._server.reason(error)
        except TimeoutError:
            record.error = f"TIMEOUT: no progress from the server for timeout_s={timeout_s:g}"
        except WrongFormat:
            raise
        except (Problem, DecodeError) as error:
            record.error = str(error)

    async def _speak(self, call: Any, clip: SpokenQuestion, record: Record, on_sent: Callable[[], object]) -> None:
        with suppress(*ENDED):
            await write(call, _config_message(clip.passage))
            for start, end, captured_s in chunks(clip.size, self._chunk_ms):
                due = record.started_s + captured_s
                held_s = max(0, self.now() - self._connections.own_delay_s - due)
                now = await self.until(due)
                record.backpressure_ms.append(round(1000 * held_s, 3))
                record.send_lag_ms.append(round(1000 * (now - due - held_s), 3))
                if end == clip.size:
                    record.last_sent_s = due if held_s else now
                chunk = os.pread(self._audio_fd, end - start, clip.offset + start)
                await write(call, wire.Request(audio_content=chunk).SerializeToString())
            await call.done_writing()
            on_sent()


def chunks(size: int, chunk_ms: int) -> Iterator[tuple[int, int, float]]:
    """Each one's first byte, the byte after its last, and when a microphone would have its last sample."""
    for start in range(0, size, step := RATE_HZ * chunk_ms // 1000 * 2):
        yield start, (end := min(start + step, size)), end / 2 / RATE_HZ


@cache
def _config_message(passage: str) -> bytes:
    heard, spoken = (
        wire.AudioConfig(sample_rate_hertz=rate_hz, language_code="en-US", audio_channel_count=1)
        for rate_hz in (RATE_HZ, wire.ANSWER_RATE_HZ)
    )
    config = wire.StreamConfig(input_audio_config=heard, output_audio_config=spoken, squad_context=passage)
    return wire.Request(speech_squad_config=config).SerializeToString()
