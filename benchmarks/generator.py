"""The load generator against a server that answers at once. Run it on an otherwise idle machine.

    python benchmarks/generator.py 2048x200 4096x800 -- data=squad data.manifest=voiced/questions.jsonl

Each load is STREAMSxCHUNK_SIZE. Words after `--` go to every run.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from common import head, measure, row, serving

from speechsquad.processes import child

FIGURES = (
    *("valid", "failed", "send_lag_p99_ms", "receive_lag_p99_ms", "latency_p99_ms"),
    *("generator_cpu_cores_avg", "generator_memory_mb_max"),
)


@contextmanager
def instant(answer_ms: int) -> Iterator[str]:
    with child("speechsquad.loadgen.instant", str(answer_ms)) as server:
        yield f"target={server.stdout.readline().decode().strip()}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("loads", nargs="+")
    parser.add_argument("--answer-ms", type=int, default=1900, help="of the built-in server")
    parser.add_argument("--server", help="another server's command, with {port}")
    split = [*sys.argv, "--"].index("--")
    args, words = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    head(["streams", "chunk_size", *FIGURES])
    for load in args.loads:
        streams, chunk_size = map(int, load.split("x"))
        with serving(args.server) if args.server else instant(args.answer_ms) as target:
            got = measure(target, f"streams={streams}", f"chunk_size={chunk_size}", f"questions={3 * streams}", *words)
        row(streams, chunk_size, *(got[key] for key in FIGURES))
