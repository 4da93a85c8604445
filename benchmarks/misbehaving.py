"""Clients that vanish, stall or send nonsense. Each gives how its call ended."""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from typing import Any

import grpc

from speechsquad import wire

CHUNK_BYTES = 6400
METHOD = f"/{wire.SERVICE}/{wire.METHOD}"
OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
NO_ROOM = [("grpc.http2.lookahead_bytes", 1024), ("grpc.http2.bdp_probe", 0)]  # so that the server's write waits


def config(passage: str, rate_hz: int = 16_000, channels: int = 1) -> bytes:
    heard = {"sample_rate_hertz": rate_hz, "audio_channel_count": channels}
    return wire.Request(speech_squad_config={"input_audio_config": heard, "squad_context": passage}).SerializeToString()


def chunks(pcm: bytes, size: int = CHUNK_BYTES) -> list[bytes]:
    return [wire.Request(audio_content=pcm[at : at + size]).SerializeToString() for at in range(0, len(pcm), size)]


@asynccontextmanager
async def calling(address: str, messages: Any, close: bool = True, options: Any = ()) -> AsyncIterator[Any]:
    """A call on a connection of its own, once the messages have been sent or refused."""
    async with grpc.aio.insecure_channel(address, [*OWN_CONNECTION, *options]) as channel:
        call = channel.stream_stream(METHOD)()
        with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
            for message in messages:
                await call.write(message)
            if close:
                await call.done_writing()
        yield call


async def ending(address: str, messages: Any) -> str:
    """On a thread, since grpc.aio loses the server's status if it comes during a write."""

    def call() -> str:
        with grpc.insecure_channel(address, OWN_CONNECTION) as channel:
            responses = channel.stream_stream(METHOD)(iter(messages))
            with suppress(grpc.RpcError):
                list(responses)
            return responses.code().name

    return await asyncio.to_thread(call)


@dataclass
class Misbehaving:
    address: str  # on loopback
    passage: str
    question: bytes  # 16-bit at 16 kHz
    idle_timeout_s: float  # the service's
    draws: random.Random

    async def vanishes_in_the_question(self) -> str:
        async with calling(self.address, self._part(), close=False):
            await asyncio.sleep(self.draws.random())
        return "left"

    async def vanishes_before_the_answer(self) -> str:
        async with calling(self.address, self._whole()):
            await asyncio.sleep(self.draws.random() / 5)
        return "left"

    async def stops_sending(self) -> str:
        async with calling(self.address, self._part(), close=False) as call:
            return (await call.code()).name

    async def never_reads(self) -> str:
        async with calling(self.address, self._whole(), options=NO_ROOM):
            await asyncio.sleep(1.5 * self.idle_timeout_s)
        return "left"

    async def freezes(self) -> str:
        """As a stopped process would: the connection stays open, and nothing more comes, not even a ping's reply."""
        frozen, dropped = asyncio.Event(), asyncio.Event()

        async def pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(ConnectionError):
                while data := await reader.read(1 << 16):
                    if not frozen.is_set():
                        writer.write(data)

        async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
            from_server, to_server = await self._socket()
            with closing(to_client), closing(to_server):
                upward = asyncio.create_task(pass_on(from_client, to_server))
                await pass_on(from_server, to_client)
                upward.cancel()
            dropped.set()

        async with await asyncio.start_server(relay, "127.0.0.1", 0) as between:
            port = between.sockets[0].getsockname()[1]
            async with calling(f"127.0.0.1:{port}", self._whole(), options=NO_ROOM):
                await asyncio.sleep(0.05)
                frozen.set()
                with suppress(TimeoutError):
                    await asyncio.wait_for(dropped.wait(), 3 * self.idle_timeout_s + 5)
                return "dropped" if dropped.is_set() else "STILL HELD"

    async def sends_no_protobuf(self) -> str:
        return await ending(self.address, [*self._part(), b"\xff" * 12 + self.draws.randbytes(999)])

    async def sends_messages_out_of_order(self) -> str:
        return await ending(self.address, self.draws.choice([chunks(self.question), self._part() * 2, []]))

    async def sends_a_broken_wav_header(self) -> str:
        header = b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0" + self.draws.randbytes(99)
        return await ending(self.address, [config(self.passage), *chunks(header)])

    async def sends_too_large_a_message(self) -> str:
        return await ending(self.address, [config(self.passage), *chunks(bytes(5 << 20), 5 << 20)])

    async def sends_no_grpc(self) -> str:
        reader, writer = await self._socket()
        with closing(writer), suppress(ConnectionError):
            writer.write(self.draws.randbytes(999))
            await reader.read()
        return "dropped"

    def _whole(self) -> list[bytes]:
        return [config(self.passage), *chunks(self.question)]

    def _part(self) -> list[bytes]:
        return (whole := self._whole())[: self.draws.randrange(1, len(whole))]

    async def _socket(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        return await asyncio.open_connection(*self.address.split(":"))


EXPECTED = {
    "vanishes_in_the_question": "left",
    "vanishes_before_the_answer": "left",
    "stops_sending": "DEADLINE_EXCEEDED",
    "never_reads": "left",
    "freezes": "dropped",
    "sends_no_protobuf": "INVALID_ARGUMENT",
    "sends_messages_out_of_order": "INVALID_ARGUMENT",
    "sends_a_broken_wav_header": "INVALID_ARGUMENT",
    "sends_too_large_a_message": "RESOURCE_EXHAUSTED",
    "sends_no_grpc": "dropped",
}
