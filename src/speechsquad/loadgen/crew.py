"""The worker processes on this machine."""

import os
import selectors
import subprocess
from contextlib import ExitStack
from dataclasses import replace

from pydantic import TypeAdapter

from speechsquad.loadgen.plan import Share
from speechsquad.processes import child, tell

Lines = list[tuple[int, bytes]]  # each from a worker, without its line end

PIPE_BYTES = 1 << 20  # a full pipe would stall a worker's streams


class Crew:
    def __init__(self, shares: list[Share], audio_fd: int, stack: ExitStack) -> None:
        self._selector = stack.enter_context(selectors.DefaultSelector())
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._partial = {share.worker: b"" for share in shares}
        for share in shares:
            told = TypeAdapter(Share).dump_json(replace(share, audio_fd=audio_fd)).decode()
            process = stack.enter_context(child("speechsquad.loadgen", told, pass_fds=[audio_fd], pipesize=PIPE_BYTES))
            assert process.stdout
            self._selector.register(process.stdout, selectors.EVENT_READ, share.worker)
            self._processes[share.worker] = process

    def tell(self, command: str) -> None:
        for process in self._processes.values():
            tell(process, command)

    def poll(self, timeout_s: float) -> Lines:
        """A worker that has ended gives a last line, of the kind `ended`."""
        lines: Lines = []
        for key, _ in self._selector.select(timeout_s):
            worker = key.data
            if data := os.read(key.fd, PIPE_BYTES):
                *whole, self._partial[worker] = (self._partial[worker] + data).split(b"\n")
                lines += ((worker, line) for line in whole)
            else:
                self._selector.unregister(key.fileobj)
                lines.append((worker, b"ended with status %d" % self._processes[worker].wait()))
        return lines
