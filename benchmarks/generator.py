"""The load generator against a server that answers at once. Run it on an otherwise idle machine.

    python benchmarks/generator.py 2048x200 4096x800 -- data=squad data.manifest=voiced/questions.jsonl

Each load is STREAMSxCHUNK_SIZE. Words after `--` go to every run.
"""

import argparse

from common import arguments, head, instant, measure, row, serving

FIGURES = (
    *("valid", "failed", "send_lag_p99_ms", "receive_lag_p99_ms", "latency_p99_ms"),
    *("generator_cpu_cores_avg", "generator_memory_mb_max"),
)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("loads", nargs="+")
    parser.add_argument("--answer-ms", type=int, default=1900, help="of the built-in server")
    parser.add_argument("--server", help="another server's command, with {port}")
    args, words = arguments(parser, __doc__)
    head(["streams", "chunk_size", *FIGURES])
    for load in args.loads:
        streams, chunk_size = map(int, load.split("x"))
        with serving(args.server) if args.server else instant(args.answer_ms) as address:
            got = measure(
                f"target={address}",
                f"streams={streams}",
                f"chunk_size={chunk_size}",
                f"questions={3 * streams}",
                *words,
            )
        row(streams, chunk_size, *(got[key] for key in FIGURES))
