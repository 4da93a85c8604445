"""A worker: it is told the plan, and replies with a line for each record and one that says how it ended."""

import gc

import uvloop
from pydantic import TypeAdapter

from speechsquad.errors import Problem
from speechsquad.loadgen.closed_loop import run_closed_loop
from speechsquad.loadgen.plan import Plan
from speechsquad.processes import tethered
from speechsquad.records import Record


def main() -> None:
    line, reply = tethered()
    plan, records = TypeAdapter(Plan).validate_json(line), TypeAdapter(Record)

    def emit(record: Record) -> None:
        reply(f"{'unmeasured' if record.number is None else 'measured'} {records.dump_json(record).decode()}")

    gc.freeze()
    try:
        uvloop.run(run_closed_loop(plan, emit))
        reply("done -")
    except Problem as error:
        reply("problem " + " ".join(str(error).split()))


main()
