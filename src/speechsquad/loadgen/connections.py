"""A worker's connections to the server."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

import grpc

from speechsquad import wire
from speechsquad.endpoint import STREAMS_PER_CHANNEL
from speechsquad.errors import Problem
from speechsquad.loadgen.plan import Server, Share

CONNECT_TIMEOUT_S = 10
ECHO_EVERY_S = 0.02


class Connections:
    def __init__(self, channels: list[grpc.aio.Channel], server: Server) -> None:
        self._methods = [channel.stream_stream(f"/{wire.SERVICE}/{wire.METHOD}") for channel in channels]
        self._open_calls = [0] * len(channels)
        self._metadata, self._first = server.metadata, channels[0]
        self._echo_s, self._echo_sent = 0.0, math.inf

    @property
    def own_delay_s(self) -> float:
        """How long gRPC now takes to tell this process of something that has happened."""
        return max(self._echo_s, time.monotonic() - self._echo_sent)

    async def time_echoes(self) -> None:
        """Time an operation that needs no server, and so completes at once.

        When gRPC's queue of events backs up, timers still fire on time, while writes seem held up by the server and
        answers seem to come late. Nothing else would show that the fault is ours.
        """
        while True:
            self._echo_sent = time.monotonic()
            await self._first.wait_for_state_change(grpc.ChannelConnectivity.SHUTDOWN)
            self._echo_s, self._echo_sent = time.monotonic() - self._echo_sent, math.inf
            await asyncio.sleep(ECHO_EVERY_S)

    @contextmanager
    def call(self) -> Iterator[Any]:
        """A call, which carries bytes, on the least busy channel."""
        index = self._open_calls.index(min(self._open_calls))
        call = self._methods[index](metadata=self._metadata)
        self._open_calls[index] += 1
        try:
            yield call
        finally:
            self._open_calls[index] -= 1
            call.cancel()


@asynccontextmanager
async def connected(share: Share) -> AsyncIterator[Connections]:
    server = share.plan.server
    async with AsyncExitStack() as stack:
        channels = [await stack.enter_async_context(server.channel()) for _ in range(_count(share))]
        wait_s = min(CONNECT_TIMEOUT_S, server.timeout_s)
        try:
            await asyncio.wait_for(asyncio.gather(*(channel.channel_ready() for channel in channels)), wait_s)
        except TimeoutError as error:
            hint = server.advice("connection")
            raise Problem(f"No gRPC server answered at {server.address} in {wait_s:g} s. If it runs, {hint}") from error
        opened = Connections(channels, server)
        stack.callback(asyncio.create_task(opened.time_echoes()).cancel)
        yield opened


def _count(share: Share) -> int:
    plan = share.plan
    if plan.channels:
        return max(1, len(range(share.worker, plan.channels, share.workers)))
    return math.ceil(plan.expected_streams / share.workers / STREAMS_PER_CHANNEL)
