"""The servers of one stage, and the choice among them for each call."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import grpc

from speechsquad.endpoint import STREAMS_PER_CHANNEL, Endpoint
from speechsquad.errors import Problem
from speechsquad.service.riva import AHEAD, RELAYED_TIMINGS, TIMINGS
from speechsquad.service.scheduler import URGENCY, Urgency

CONNECT_TIMEOUT_S = 10


@dataclass
class _Connection:
    stub: Any
    open_calls: int = 0


@dataclass
class _Replica:
    server: Endpoint
    connections: list[_Connection] = field(default_factory=list)
    last_turn: int = 0


class Replicas:
    def __init__(self, stage: str, servers: list[Endpoint], stub: Callable[[Any], Any]) -> None:
        self._stage, self._stub, self._turns = stage, stub, itertools.count(1)
        self._replicas = [_Replica(server) for server in servers]

    def models(self, method: str, request: Any, timeout_s: float) -> list[Any]:
        """What the servers say that they run. It must be the same on all, or a result would mix two systems."""
        listed = [self._models(replica.server, method, request, timeout_s) for replica in self._replicas]
        if len({tuple(sorted(model.model_name for model in models)) for models in listed}) > 1:
            raise Problem(f"The servers in {self._stage}.uri do not run the same models")
        return [model for models in listed for model in models]

    @contextmanager
    def call(self, method: str, *request: Any) -> Iterator[Any]:
        """On the server with the fewest open calls; among equals, each in turn."""
        replica = min(self._replicas, key=lambda r: (sum(c.open_calls for c in r.connections), r.last_turn))
        replica.last_turn, server = next(self._turns), replica.server
        if not (connection := next((c for c in replica.connections if c.open_calls < STREAMS_PER_CHANNEL), None)):
            replica.connections.append(connection := _Connection(self._stub(server.channel())))
        ahead = ((AHEAD, "1"),) if URGENCY.get(None) is Urgency.AHEAD else ()
        call = getattr(connection.stub, method)(*request, metadata=server.metadata + ahead)
        connection.open_calls += 1
        try:
            yield call
        except grpc.aio.AioRpcError as error:
            advice = f" Does it serve {self._stage}?" * (error.code() is grpc.StatusCode.UNIMPLEMENTED)
            raise Problem(f"{self._stage} at {server.address}: {server.reason(error)}{advice}") from None
        except TimeoutError:
            raise Problem(f"{self._stage} at {server.address} made no progress for timeout_s") from None
        finally:
            connection.open_calls -= 1
            call.cancel()

    async def relay_timing(self, call: Any) -> None:
        for key, value in await call.trailing_metadata():
            with suppress(ValueError):
                if key == TIMINGS[self._stage] and math.isfinite(float(value)):
                    RELAYED_TIMINGS.get({})[key] = float(value)

    def _models(self, server: Endpoint, method: str, request: Any, timeout_s: float) -> list[Any]:
        with server.channel(grpc) as channel:
            ask = getattr(self._stub(channel), method)
            try:
                return list(
                    ask(request, metadata=server.metadata, timeout=min(timeout_s, CONNECT_TIMEOUT_S)).model_config
                )
            except grpc.RpcError as error:
                if error.code() is grpc.StatusCode.UNIMPLEMENTED:  # older servers; the warm-up tries the real call
                    return []
                advice = f" If it runs, {server.advice(self._stage + '.connection')}" * (
                    error.code() is grpc.StatusCode.UNAVAILABLE
                )
                raise Problem(f"{self._stage} at {server.address}: {server.reason(error)}.{advice}") from None
