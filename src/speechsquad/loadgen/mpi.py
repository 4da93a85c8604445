"""Workers on other machines. Rank 0 runs the command; each other rank starts workers and relays their lines.

The question audio travels by MPI too, so the ranks need no shared disk. All waiting polls, since MPI's own would spin.
"""

import atexit
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any

from speechsquad.errors import Problem, extra

if TYPE_CHECKING:
    from speechsquad.loadgen.crew import Lines
    from speechsquad.loadgen.plan import Share

POLL_S = 0.01
BLOCK_BYTES = 16 << 20
GOODBYE_S = 10


@cache
def _world() -> Any:
    """None unless `mpirun`, or `srun` with PMI, started this process."""
    if not {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"} & set(os.environ):
        return None
    try:
        world = extra("mpi4py.MPI", "mpi").COMM_WORLD
    except (ImportError, RuntimeError) as error:
        remedy = "build it for this machine's MPI: pip install --force-reinstall --no-binary mpi4py mpi4py"
        raise Problem(f"mpi4py cannot load an MPI library; {remedy}") from error
    if world.size == 1 and int(os.environ.get("OMPI_COMM_WORLD_SIZE") or os.environ.get("PMI_SIZE") or 1) > 1:
        raise Problem("mpi4py and the launcher belong to different MPI libraries, so each rank would run alone")
    return world


def ranks() -> int:
    return _world().size if _world() else 1


def join() -> None:
    """Call first. It returns on rank 0; any other rank relays for it, and exits when it does."""
    if ranks() == 1:
        return
    if _world().rank == 0:
        atexit.register(_dismiss)
        return
    while (message := _wait())[0] != "exit":
        _relay(*message[1:])
    _world().send((None, []), 0)
    sys.exit(0)


class RemoteCrew:
    """As a `Crew`, for the workers of all other ranks."""

    def __init__(self, shares: "list[Share]", audio_fd: int, stack: ExitStack, timeout_s: float) -> None:
        self._ranks = sorted({share.rank for share in shares})
        self._run = time.monotonic_ns()  # tells this run's lines from an earlier one's last
        self._sends: list[Any] = []
        offsets = range(0, os.fstat(audio_fd).st_size, BLOCK_BYTES)
        for rank in self._ranks:
            _send(
                ("start", self._run, [share for share in shares if share.rank == rank], len(offsets)), rank, timeout_s
            )
            for offset in offsets:
                _send(os.pread(audio_fd, BLOCK_BYTES, offset), rank, timeout_s)
        stack.callback(self.tell, "")

    def tell(self, command: str) -> None:
        """The empty command ends the run."""
        self._sends += (_world().isend(command, rank) for rank in self._ranks)

    def poll(self) -> "Lines":
        lines: Lines = []
        while message := _world().improbe():
            run, relayed = message.recv()
            lines += relayed if run == self._run else []
        return lines


def _relay(run: int, shares: "list[Share]", blocks: int) -> None:
    from speechsquad.loadgen.crew import Crew

    with tempfile.TemporaryFile() as audio, ExitStack() as stack:
        for _ in range(blocks):
            audio.write(_wait())
        audio.flush()
        crew = Crew(shares, audio.fileno(), stack)
        while True:
            if lines := crew.poll(POLL_S):
                _send((run, lines), 0)
            while message := _world().improbe(0):
                if not (command := message.recv()):
                    return
                crew.tell(command)


def _wait() -> Any:
    while not (message := _world().improbe(0)):
        time.sleep(POLL_S)
    return message.recv()


def _send(content: object, rank: int, timeout_s: float = float("inf")) -> None:
    request, deadline = _world().isend(content, rank), time.monotonic() + timeout_s
    while not request.Test():
        if time.monotonic() > deadline:
            raise Problem(f"MPI rank {rank} does not respond")
        time.sleep(POLL_S / 10)


def _dismiss() -> None:
    """A rank that has hung would hold MPI's own ending up for ever."""
    world, deadline = _world(), time.monotonic() + GOODBYE_S
    goodbyes = [world.isend(("exit",), rank) for rank in range(1, world.size)]
    remaining = len(goodbyes)
    while remaining:
        if message := world.improbe():
            remaining -= message.recv()[0] is None
        elif time.monotonic() > deadline:
            sys.stdout.flush()
            world.Abort(1)
        else:
            time.sleep(POLL_S)
