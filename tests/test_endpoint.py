"""A server may end a call while the client is writing."""

import asyncio
import time

import grpc
import pytest

from speechsquad import wire
from speechsquad.endpoint import ENDED, Endpoint, write
from tests.support import scripted, sound, text


def responses_after_a_late_write(handler):
    async def talk(address):
        async with Endpoint(address).channel() as channel:
            call = channel.stream_stream(f"/{wire.SERVICE}/{wire.METHOD}")()
            await call.wait_for_connection()
            with pytest.raises(ENDED):
                for _ in range(100):
                    time.sleep(0.1)  # gRPC sees the call end, and the blocked loop does not
                    await write(call, b"")
            return [wire.Response.FromString(message) async for message in call]

    with scripted(handler) as address:
        return asyncio.run(talk(address))


def test_a_refusal_keeps_its_reason():
    with pytest.raises(grpc.aio.AioRpcError, match="the key has expired"):
        responses_after_a_late_write(
            lambda _, context: context.abort(grpc.StatusCode.UNAUTHENTICATED, "the key has expired")
        )


def test_an_answer_that_ends_before_the_question_is_kept_whole():
    answer = [text("Ada"), sound(10), sound(20)]
    assert responses_after_a_late_write(lambda *_: iter(answer)) == answer
