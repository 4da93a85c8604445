"""What every gRPC face shares: limits, the status for each kind of fault, health checks and the port."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from speechsquad.audio import MAX_RATE_HZ, MIN_RATE_HZ
from speechsquad.config import Service
from speechsquad.errors import BadInput, Problem, cause

MAX_PASSAGE_BYTES = 100_000  # a byte is at most a token, while a character may be four
MAX_PIECE_SAMPLES = 1 << 18  # 1 MB at most, well under a client's default limit for a message

log = logging.getLogger(__name__)


class _Idle(Exception):
    pass


class Call:
    """A call whose client may not stall for ever."""

    def __init__(self, context: Any, idle_timeout_s: float) -> None:
        self.context, self._idle_timeout_s = context, idle_timeout_s

    async def read(self) -> Any:
        """The next request, or None after the last."""
        request = await self._patiently(self.context.read())
        return None if request is grpc.aio.EOF else request

    async def write(self, response: object) -> None:
        await self._patiently(self.context.write(response))

    async def _patiently(self, operation: Awaitable[Any]) -> Any:
        try:
            async with asyncio.timeout(self._idle_timeout_s):
                return await operation
        except TimeoutError as error:
            raise _Idle from error


Handler = Callable[[Any, Call], Awaitable[Any]]  # given the request, if the call has only one


def method(handler: Handler, request: Any, settings: Service, streams: bool) -> Any:
    """`request` is its type. A method streams both ways, or neither."""

    async def guarded(first: Any, context: Any) -> Any:
        try:
            return await handler(first, Call(context, settings.idle_timeout_s))
        except BadInput as error:
            status = grpc.StatusCode.INVALID_ARGUMENT, str(error)
        except DecodeError:
            status = grpc.StatusCode.INVALID_ARGUMENT, "a message is not of this protocol"
        except _Idle:
            status = grpc.StatusCode.DEADLINE_EXCEEDED, "the client neither sent nor read for idle_timeout_s"
        except grpc.aio.InternalError:
            return None  # a write found that the client has gone
        except Exception as error:
            log.error("A question failed: %s", cause(error), exc_info=not isinstance(error, Problem))
            status = grpc.StatusCode.INTERNAL, cause(error)[:500]
        # Outside the handlers, whose tracebacks hold the question. A client that has stopped reading takes no status.
        with suppress(grpc.aio.InternalError):
            await context.abort(*status)
        return None

    kind = grpc.stream_stream_rpc_method_handler if streams else grpc.unary_unary_rpc_method_handler
    return kind(guarded, request.FromString, lambda response: response.SerializeToString())


def check_rate(name: str, rate_hz: int) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise BadInput(f"{name} is {rate_hz}, outside {MIN_RATE_HZ} to {MAX_RATE_HZ}")


def check_text(name: str, text: str, limit: int = MAX_PASSAGE_BYTES) -> None:
    if len(text.encode()) > limit:
        raise BadInput(f"the {name} is longer than the limit of {limit} bytes")


@asynccontextmanager
async def listening(
    name: str, methods: dict[str, Any], settings: Service, host: str, port: int, message_mb: int = 4
) -> AsyncIterator[str]:
    """Serve, and give the address. Port 0 takes a free one."""
    server = grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler(name, methods)],
        options=[
            ("grpc.max_receive_message_length", message_mb << 20),
            # A client that is stopped, or whose host has gone, would otherwise hold its streams for hours.
            ("grpc.keepalive_time_ms", round(1000 * settings.idle_timeout_s)),
            ("grpc.keepalive_timeout_ms", round(1000 * settings.idle_timeout_s)),
            ("grpc.http2.ping_timeout_ms", round(1000 * settings.idle_timeout_s)),
            ("grpc.keepalive_permit_without_calls", 1),
            ("grpc.http2.max_pings_without_data", 0),
            # By default, a second server would share a busy port and take half of its load in silence;
            ("grpc.so_reuseport", 0),
            # and calls would be cancelled at random once 1,000 were waiting to be accepted.
            ("grpc.server.max_pending_requests", settings.max_streams),
            ("grpc.server.max_pending_requests_hard_limit", 2 * settings.max_streams),
        ],
        maximum_concurrent_rpcs=settings.max_streams,
    )
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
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
