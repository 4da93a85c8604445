"""How to reach a gRPC server: TLS from the config, and call metadata from the environment alone."""

import asyncio
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from speechsquad.errors import Problem
from speechsquad.files import read_text

# Many servers and proxies allow about 100 streams on a connection, and gRPC would queue the rest in silence.
STREAMS_PER_CHANNEL = 100
OPTIONS = [
    ("grpc.use_local_subchannel_pool", 1),  # or all channels would share one connection
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.enable_retries", 0),  # a retry would hide a failure
    ("grpc.enable_channelz", 0),
]
# What a write raises once its call has ended. The call's reader learns why.
ENDED = (grpc.aio.AioRpcError, grpc.aio.InternalError, asyncio.InvalidStateError)


@dataclass(frozen=True)
class Endpoint:
    address: str
    tls: bool = False
    ca: str | None = None  # these three are PEM text
    certificate: str | None = None
    key: str | None = field(default=None, repr=False)
    metadata: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def is_local(self) -> bool:
        return bool(re.fullmatch(r"(localhost|127(\.\d+){3}|\[::1\]):\d+", self.address))

    def channel(self, api: Any = grpc.aio) -> Any:
        """`api` is `grpc.aio` or `grpc`."""
        options = OPTIONS + [("grpc.enable_http_proxy", 0)] * self.is_local
        if not self.tls:
            return api.insecure_channel(self.address, options)
        ca, key, certificate = (pem.encode() if pem else None for pem in (self.ca, self.key, self.certificate))
        return api.secure_channel(self.address, grpc.ssl_channel_credentials(ca, key, certificate), options)

    def advice(self, group: str) -> str:
        """For when it does not answer."""
        return f"is its certificate trusted ({group}.ca)?" if self.tls else f"does it need {group}.tls=true?"

    def reason(self, error: Any) -> str:
        """Why a call failed. A server may quote the key that it refuses."""
        details = error.details() or ""
        for _, value in self.metadata:
            details = details.replace(value.split()[-1], "***")
        return f"{error.code().name}: {details}"


def endpoint(
    address: str,
    group: str,
    variable: str,
    tls: bool | None = None,
    ca: Path | None = None,
    certificate: Path | None = None,
    key: Path | None = None,
) -> Endpoint:
    """`group` holds the settings, and the environment's `variable` the metadata."""
    if (ca or certificate or key) and not tls:
        raise Problem(f"{group}.ca, .certificate and .key need {group}.tls=true")
    if bool(certificate) != bool(key):
        raise Problem(f"{group}.certificate and {group}.key go together")
    metadata = _metadata(variable)
    if metadata and tls is None and not Endpoint(address).is_local:
        raise Problem(f"{variable} would travel in the clear: set {group}.tls=true, or false if that is meant")
    return Endpoint(address, bool(tls), _pem(ca), _pem(certificate), _pem(key), metadata)


async def write(call: Any, message: bytes) -> None:
    """`call.write`, without its fault: if the server has just ended the call, it drops the status and unread responses.

    https://github.com/grpc/grpc/issues/36066
    """
    await call.wait_for_connection()
    if call.done():
        raise asyncio.InvalidStateError
    await call._cython_call.send_serialized_message(message)


def _metadata(variable: str) -> tuple[tuple[str, str], ...]:
    pairs = []
    for item in filter(str.strip, os.environ.get(variable, "").split(",")):
        if not (match := re.fullmatch(r"([A-Za-z0-9_.-]+) *= *([!-~][ -~]*)", item.strip())):
            raise Problem(f"{variable} must be name=value pairs in ASCII, with commas between them")
        pairs.append((match[1].lower(), match[2]))
    return tuple(pairs)


def _pem(path: Path | None) -> str | None:
    text = read_text(path) if path else None
    if text is not None and "-----BEGIN" not in text:
        raise Problem(f"{path} is not a PEM file")
    return text
