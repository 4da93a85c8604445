"""A server that answers at once and at real size, so that all latency measured against it is the generator's error.

It must cost far less than the generator, which a server on grpcio does not. So it speaks only the part of HTTP/2
(RFC 9113) that this needs: it reads no header and no request, and replies to every stream that its client closes.
"""

import asyncio
import struct
from typing import cast

import numpy as np
import uvloop

from speechsquad import wire
from speechsquad.processes import tethered

DATA, HEADERS, RESET, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
END_STREAM = ACK = 1
END_HEADERS = 4
INITIAL_WINDOW, MAX_FRAME = 4, 5
PREFACE_BYTES, FRAME_HEADER = 24, struct.Struct(">BHBBI")
LARGEST_WINDOW, LARGEST_FRAME = 2**31 - 1, 2**24 - 1
FIRST_PIECE_MS = 370  # as our service cuts an answer


def answer_bytes(answer_ms: int) -> bytes:
    """The gRPC messages of one answer."""
    tone = (0.3 * np.sin(np.arange(wire.ANSWER_RATE_HZ * answer_ms // 1000) / 8)).astype("<f4")
    pieces = np.split(tone, [wire.ANSWER_RATE_HZ * FIRST_PIECE_MS // 1000])
    responses = [
        wire.Response(metadata=wire.Meta(squad_question="?")),
        *(wire.Response(audio_content=piece.tobytes()) for piece in pieces if len(piece)),
        wire.Response(metadata=wire.Meta(component_timing=dict.fromkeys(wire.STAGE_TIMINGS.values(), 0))),
    ]
    return b"".join(struct.pack(">BI", 0, r.ByteSize()) + r.SerializeToString() for r in responses)


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"", length: int = 0) -> bytes:
    return FRAME_HEADER.pack(*divmod(length or len(payload), 1 << 16), kind, flags, stream) + payload


def _header(name: bytes, value: bytes) -> bytes:
    return bytes([0, len(name), *name, len(value), *value])


_OPENING = _header(b":status", b"200") + _header(b"content-type", b"application/grpc")
_CLOSING = _header(b"grpc-status", b"0")


class _Connection(asyncio.Protocol):
    def __init__(self, answer: bytes) -> None:
        self._answer = memoryview(answer)
        self._held, self._skip, self._closing, self._received = b"", PREFACE_BYTES, 0, 0
        self._window = self._stream_window = 65_535
        self._max_frame = 16_384
        self._credit: dict[int, int] = {}  # by stream: what the client has added to its window
        self._sent: dict[int, int] = {}  # by stream that is being answered
        self._out: list[bytes | memoryview] = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        settings = struct.pack(">HIHI", INITIAL_WINDOW, LARGEST_WINDOW, MAX_FRAME, LARGEST_FRAME)
        self._transport.write(_frame(SETTINGS, 0, 0, settings) + _frame(WINDOW_UPDATE, 0, 0, (1 << 30).to_bytes(4)))

    def data_received(self, data: bytes) -> None:
        data, at = self._held + data, self._skip
        while at <= len(data):
            if self._closing:
                self._out.append(_frame(HEADERS, END_HEADERS, self._closing, _OPENING))
                self._sent[self._closing], self._closing = 0, 0
            if at + FRAME_HEADER.size > len(data):
                break
            high, low, kind, flags, stream = FRAME_HEADER.unpack_from(data, at)
            start, length = at + FRAME_HEADER.size, high << 16 | low
            if kind in (DATA, HEADERS):
                self._closing = stream if flags & END_STREAM else 0
                self._received += length if kind == DATA else 0
            elif start + length > len(data):
                break
            else:
                self._control(kind, flags, stream, data[start : start + length])
            at = start + length
        self._held, self._skip = data[at:], max(0, at - len(data))
        self._reply()

    def _control(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        if kind == SETTINGS and not flags & ACK:
            settings = dict(struct.iter_unpack(">HI", payload))
            self._stream_window = settings.get(INITIAL_WINDOW, self._stream_window)
            self._max_frame = settings.get(MAX_FRAME, self._max_frame)
            self._out.append(_frame(SETTINGS, ACK, 0))
        elif kind == PING and not flags & ACK:
            self._out.append(_frame(PING, ACK, 0, payload))
        elif kind == WINDOW_UPDATE and not stream:
            self._window += int.from_bytes(payload)
        elif kind == WINDOW_UPDATE:
            self._credit[stream] = self._credit.get(stream, 0) + int.from_bytes(payload)
        elif kind == RESET:
            self._sent.pop(stream, None)
            self._credit.pop(stream, None)

    def _reply(self) -> None:
        if self._received > 1 << 28:
            self._out.append(_frame(WINDOW_UPDATE, 0, 0, self._received.to_bytes(4)))
            self._received = 0
        for stream, sent in list(self._sent.items()):
            allowed = min(len(self._answer), self._stream_window + self._credit.get(stream, 0))
            while (size := min(allowed - sent, self._window, self._max_frame)) > 0:
                self._out += _frame(DATA, 0, stream, length=size), self._answer[sent : sent + size]
                self._sent[stream] = sent = sent + size
                self._window -= size
            if sent == len(self._answer):
                self._out.append(_frame(HEADERS, END_HEADERS | END_STREAM, stream, _CLOSING))
                del self._sent[stream]
                self._credit.pop(stream, None)
        if self._out:
            self._transport.writelines(self._out)
            self._out = []


async def _serve() -> None:
    answer_ms, replies = tethered()
    answer = answer_bytes(int(answer_ms))
    server = await asyncio.get_running_loop().create_server(lambda: _Connection(answer), "127.0.0.1", 0, backlog=4096)
    print(f"127.0.0.1:{server.sockets[0].getsockname()[1]}", file=replies)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve())
