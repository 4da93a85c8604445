"""A worker's process. It is told its share and then commands, and replies with lines of a kind and a content."""

import asyncio
import gc
import time
from typing import TextIO

import psutil
import uvloop
from pydantic import TypeAdapter

from speechsquad.errors import Problem
from speechsquad.loadgen.arrivals import arrive
from speechsquad.loadgen.asking import Asker
from speechsquad.loadgen.connections import connected
from speechsquad.loadgen.plan import Hopeless, Share
from speechsquad.loadgen.worker import Worker
from speechsquad.processes import tethered
from speechsquad.records import Record

FLUSH_S, HEARTBEAT_S = 0.02, 0.25


class _Replies:
    """Records leave in small bunches, so that the coordinator does not wake for each."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._records = file, TypeAdapter(Record)
        self._lines: list[str] = []

    def say(self, kind: str, content: str = "") -> None:
        self._lines.append(f"{kind} {' '.join(content.split())}\n")
        self._flush()

    def emit(self, record: Record) -> None:
        if not self._lines:
            asyncio.get_running_loop().call_later(FLUSH_S, self._flush)
        kind = "unmeasured" if record.number is None else "measured"
        self._lines.append(f"{kind} {self._records.dump_json(record).decode()}\n")

    async def beat(self) -> None:
        process = psutil.Process()
        while True:
            self.say("usage", f"{time.process_time()} {process.memory_info().rss}")
            await asyncio.sleep(HEARTBEAT_S)

    def _flush(self) -> None:
        self._file.write("".join(self._lines))
        self._lines.clear()


async def main() -> None:
    loop = asyncio.get_running_loop()
    line, file = tethered(lambda command: loop.call_soon_threadsafe(lambda: worker.told[command].set()))
    share, replies = TypeAdapter(Share).validate_json(line), _Replies(file)
    worker = Worker(share, replies.say, replies.emit)
    heartbeat = asyncio.create_task(replies.beat())
    try:
        async with connected(share) as connections:
            # A question's objects are freed by their reference counts. Collecting would only pause every stream.
            gc.freeze()
            gc.set_threshold(1_000_000)
            await worker.run(Asker(connections, share), arrive)
            replies.say("done")
    except (Problem, OSError) as error:
        replies.say("hopeless" if isinstance(error, Hopeless) else "problem", str(error))
    heartbeat.cancel()


uvloop.run(main())
