"""The CPU and memory of the service and of the generator, once a second."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

import psutil

EVERY_S = 1.0


class Usage:
    def __init__(self, file: TextIO, service_pids: Sequence[int]) -> None:
        self._file, self._self = file, psutil.Process()
        self._service = [psutil.Process(pid) for pid in service_pids]
        self._began = self._sampled = time.monotonic()
        self._workers: dict[int, tuple[float, float, int]] = {}  # when it reported, its CPU seconds, its bytes
        self._before: dict[int, tuple[float, float, int]] = {}
        for process in (self._self, *self._service):
            process.cpu_percent()  # each later call gives the mean since the last

    def report(self, worker: int, cpu_s: float, memory_bytes: int) -> None:
        """Workers measure themselves, since they may be on other machines."""
        self._workers[worker] = time.monotonic(), cpu_s, memory_bytes
        self._before.setdefault(worker, self._workers[worker])

    def sample_if_due(self, measuring: bool) -> None:
        if (now := time.monotonic()) < self._sampled + EVERY_S:
            return
        cores, memory = self._self.cpu_percent() / 100, self._self.memory_info().rss
        for worker, (at, cpu_s, memory_bytes) in self._workers.items():
            earlier, earlier_cpu_s, _ = self._before[worker]
            cores += (cpu_s - earlier_cpu_s) / (at - earlier) if at > earlier else 0
            memory += memory_bytes
        self._sampled, self._before = now, dict(self._workers)
        row = {"time_s": now - self._began, "unix_time": time.time(), "measuring": measuring}
        row |= {"generator_cpu_cores": cores, "generator_memory_mb": memory / 1e6}
        if self._service:
            with suppress(psutil.NoSuchProcess):  # whoever started it reports its death
                row["service_cpu_cores"] = sum(process.cpu_percent() for process in self._service) / 100
                row["service_memory_mb"] = sum(process.memory_info().rss for process in self._service) / 1e6
        print(json.dumps(row), file=self._file, flush=True)
