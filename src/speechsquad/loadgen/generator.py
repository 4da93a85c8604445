"""Runs the load in a process of its own, where nothing else can delay it, and writes each record as it ends."""

from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter

from speechsquad.errors import Problem
from speechsquad.loadgen.plan import Plan
from speechsquad.processes import child


def generate(plan: Plan, records_path: Path, on_measured: Callable[[], object]) -> None:
    told = TypeAdapter(Plan).dump_json(plan).decode()
    with records_path.open("wb") as records, child("speechsquad.loadgen", told, pass_fds=[plan.audio_fd]) as worker:
        assert worker.stdout
        for line in worker.stdout:
            kind, _, content = line.partition(b" ")
            if kind == b"done":
                return
            if kind == b"problem":
                raise Problem(content.decode().strip())
            records.write(content)
            records.flush()
            if kind == b"measured":
                on_measured()
        raise Problem(f"The load generator died with status {worker.wait()}")
