"""Runs a plan in worker processes, where nothing else can delay it, and pools their records in one file."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from speechsquad.errors import Problem
from speechsquad.loadgen import mpi
from speechsquad.loadgen.crew import Crew
from speechsquad.loadgen.plan import Hopeless, Plan, Share
from speechsquad.loadgen.usage import Usage
from speechsquad.loadgen.worker import COMMAND_AFTER
from speechsquad.processes import usable_cores
from speechsquad.records import RECORDS, USAGE

# A question's start and its answer cost about as much as this many chunks in each of its seconds.
ANSWER_CHUNKS_PER_S = 3
CHUNKS_PER_WORKER_S = 20_000
START_S = 30  # a worker can say nothing until Python has imported its libraries


def workers_needed(plan: Plan, spare_cores: int) -> int:
    """On each machine. A server that shares it must be left a core, or it would be blamed for our load."""
    chunks_per_s = plan.expected_streams * (1000 / plan.chunk_ms + ANSWER_CHUNKS_PER_S)
    return max(1, min(usable_cores() - spare_cores, math.ceil(chunks_per_s / CHUNKS_PER_WORKER_S / mpi.ranks())))


def generate(
    plan: Plan,
    audio: BinaryIO,
    folder: Path,
    workers: int | None = None,
    lost_after_s: float = 30,
    service_pids: Sequence[int] = (),
    on_measured: Callable[[], object] = lambda: None,
) -> list[str]:
    """Write the records and the usage into `folder`. The result says which workers were lost, and how."""
    ranks = mpi.ranks()
    each = workers or workers_needed(plan, spare_cores=int(plan.server.is_local))
    count = min(each * ranks, plan.arrivals.streams, plan.questions or each * ranks)
    shares = [Share(plan, worker, count, worker % ranks, audio_fd=-1) for worker in range(count)]
    with ExitStack() as stack:
        distant = [share for share in shares if share.rank]
        remote = mpi.RemoteCrew(distant, audio.fileno(), stack, lost_after_s) if distant else None
        local = Crew([share for share in shares if not share.rank], audio.fileno(), stack)
        records = stack.enter_context((folder / RECORDS).open("wb"))
        usage = Usage(stack.enter_context((folder / USAGE).open("w")), service_pids)
        progress = _Progress(count, lost_after_s)
        while progress.live:
            for worker, line in local.poll(mpi.POLL_S if remote else 0.1) + (remote.poll() if remote else []):
                kind, _, content = line.partition(b" ")
                if not progress.note(worker, kind.decode(), content):
                    continue
                if kind.endswith(b"measured"):
                    records.write(content + b"\n")
                if kind == b"measured":
                    on_measured()
                elif kind == b"usage":
                    usage.report(worker, float(content.split()[0]), int(content.split()[1]))
            records.flush()
            usage.sample_if_due(measuring=progress.told == ["go", "measure"])
            if command := progress.next_command():
                local.tell(command)
                if remote:
                    remote.tell(command)
    return progress.faults


class _Progress:
    """How far each worker has come. One that ends or falls silent is lost, and the others go on without it."""

    def __init__(self, workers: int, lost_after_s: float) -> None:
        self.live = dict.fromkeys(range(workers), time.monotonic() + START_S)  # when each one's silence began
        self.told: list[str] = []
        self.faults: list[str] = []
        self._reached: dict[str, set[int]] = {point: set() for point in COMMAND_AFTER}
        self._lost_after_s = lost_after_s

    def note(self, worker: int, kind: str, content: bytes) -> bool:
        """Whether the line counts."""
        if worker not in self.live:
            return False
        self.live[worker] = time.monotonic()
        if kind in ("problem", "hopeless"):
            raise (Hopeless if kind == "hopeless" else Problem)(content.decode())
        if kind in self._reached:
            self._reached[kind].add(worker)
        elif kind == "ended":
            self._lose(worker, f"it ended {content.decode()}")
        elif kind == "done":
            del self.live[worker]
        return True

    def next_command(self) -> str | None:
        for worker, heard in list(self.live.items()):
            if time.monotonic() - heard > self._lost_after_s:
                self._lose(worker, f"it was silent for {self._lost_after_s:g} s")
        for point, command in COMMAND_AFTER.items():
            if command not in self.told:
                if not self._reached[point].issuperset(self.live):
                    return None
                self.told.append(command)
                return command
        return None

    def _lose(self, worker: int, why: str) -> None:
        del self.live[worker]
        self.faults.append(f"worker {worker} of the load generator was lost: {why}")
