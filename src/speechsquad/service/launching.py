"""Starts the service's processes, waits until they are warm, and always stops them."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from speechsquad.config import STAGES, Config, Place, Stage
from speechsquad.errors import Problem
from speechsquad.files import built_once, cache_folder, digest
from speechsquad.processes import child
from speechsquad.service.engines import Description, check_engines

LOG_TAIL_LINES = 12
CLIENTS = "speechsquad.service.riva.clients"
CLIENT_CLASSES = {"asr": "RivaRecognizer", "qa": "RivaReader", "tts": "RivaSynthesizer"}


class Processes:
    """Those of one service. Each has a log in `folder`."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._folder, self._stack = folder, stack
        self._logs: dict[subprocess.Popen[bytes], Path] = {}
        self._ready: list[subprocess.Popen[bytes]] = []
        self.stages: dict[str, Description] = {}
        self.libraries: dict[str, dict[str, str]] = {}  # of each stage that has an interpreter of its own

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in self._logs]

    def serve(self, config: Config, stage: Stage | None = None, host: str = "127.0.0.1", port: int = 0) -> str:
        """Start the whole pipeline, or one stage's microservice, and give its address."""
        if stage:
            check_engines(config, (stage,))
        return self._address(self._start(config if stage else self.set_apart(config), stage, host, port))

    def set_apart(self, config: Config, stages: tuple[Stage, ...] = STAGES) -> Config:
        """Start the stages that have processes of their own. In the config that is returned, clients stand for them."""
        check_engines(config, stages)
        started = {
            stage: [self._start(config, stage) for _ in range(config.placement.of(stage).replicas)]
            for stage in stages
            if _is_apart(config, stage)
        }
        clients: dict[str, Any] = {
            stage: {"_target_": f"{CLIENTS}.{CLIENT_CLASSES[stage]}", "uri": [*map(self._address, processes)]}
            for stage, processes in started.items()
        }
        placement = config.placement.model_copy(update={stage: Place() for stage in started})
        return config.model_copy(update={**clients, "placement": placement})

    def check(self, wait_s: float | None = 0) -> None:
        """Raise if a process that was ready has died, or does within `wait_s`."""
        by_output: dict[Any, subprocess.Popen[bytes]] = {process.stdout: process for process in self._ready}
        if by_output and (ended := select.select(by_output, [], [], wait_s)[0]):
            raise self._died(by_output[ended[0]])

    def all_alive(self) -> bool:
        return all(process.poll() is None for process in self._logs)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """If one dies inside the block, that is the problem that the block raises."""
        try:
            yield
        except Problem:
            self.check(wait_s=0.2)  # its sockets close a moment before its end can be seen
            raise
        self.check()

    def share_logs(self, folder: Path) -> None:
        """With the folder of another run that these processes serve."""
        for log in self._logs.values():
            (folder / log.name).symlink_to(os.path.relpath(log, folder))

    def stop_gently(self) -> None:
        """Give the questions in flight a moment."""
        *_, front = self._logs
        front.terminate()
        with suppress(subprocess.TimeoutExpired):
            front.wait(3)

    def _start(
        self, config: Config, stage: Stage | None, host: str = "127.0.0.1", port: int = 0
    ) -> subprocess.Popen[bytes]:
        place = config.placement.of(stage) if stage else Place()
        number = sum(f"-{stage}-" in path.name for path in self._logs.values())
        log = self._folder / (f"service-{stage}-{number}.log" if stage else "service.log")
        told = {"config": config.model_dump(mode="json"), "stage": stage, "host": host, "port": port}
        python, env = (place.python, _with_our_package()) if place.python else (sys.executable, dict(os.environ))
        # Huge pages make the models' weights faster to read. Of two values, the later wins: the user's.
        env["GLIBC_TUNABLES"] = f"glibc.malloc.hugetlb=1:{env.get('GLIBC_TUNABLES', '')}".rstrip(":")
        with log.open("wb") as file:
            line = json.dumps(told | {"cores": place.cores})
            process = self._stack.enter_context(child("speechsquad.service", line, python, stderr=file, env=env))
        self._logs[process] = log
        return process

    def _address(self, process: subprocess.Popen[bytes]) -> str:
        """Meanwhile the log is passed on, since downloads and conversions show their progress there."""
        assert process.stdout
        with self._logs[process].open(errors="replace", newline="") as log:
            while not select.select([process.stdout], [], [], 0.2)[0]:
                print(log.read(), end="", file=sys.stderr, flush=True)
        if not (line := process.stdout.readline()):
            raise self._died(process)
        state = json.loads(line)
        if "problem" in state:
            raise Problem(state["problem"])
        self._ready.append(process)
        self.stages |= state["stages"]
        self.libraries |= state["libraries"]
        return state["address"]

    def _died(self, process: subprocess.Popen[bytes]) -> Problem:
        status, log = process.wait(), self._logs[process]
        tail = "\n".join(log.read_text(errors="replace").splitlines()[-LOG_TAIL_LINES:])
        return Problem(f"The service died with status {status}. The end of {log}:\n{tail}")


@contextmanager
def service_processes(folder: Path) -> Iterator[Processes]:
    with ExitStack() as stack, (processes := Processes(folder, stack)).watched():
        yield processes


def _is_apart(config: Config, stage: Stage) -> bool:
    place = config.placement.of(stage)
    needed = bool(place.cores or place.python or place.replicas > 1)
    if not getattr(config, stage)["_target_"].startswith(CLIENTS):
        return needed or place.process
    if needed:
        raise Problem(
            f"{stage}=riva is a client, and has no cores, replicas or python: list its servers in {stage}.uri"
        )
    return False


def _with_our_package() -> dict[str, str]:
    """Another interpreter must run this very speechsquad, and see none of the libraries installed beside it."""
    package = Path(__file__).parents[1]
    folder = built_once(
        cache_folder() / "links" / digest(package), lambda new: (new / package.name).symlink_to(package)
    )
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH"))))}
