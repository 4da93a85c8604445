"""Tries each stated limit, at it and past it, with every process under a cap on memory and every try on time.

python benchmarks/limits.py
"""

import argparse
import asyncio
import itertools
import re
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Iterator
from contextlib import AsyncExitStack
from pathlib import Path

import grpc
import numpy as np
import psutil
from common import RUN, arguments, head, row, service, timed
from misbehaving import METHOD, OWN_CONNECTION, chunks, config, ending

from speechsquad.audio import Audio, joined
from speechsquad.audiofiles import read_audio
from speechsquad.data.corpus import SAMPLE as CLIPS
from speechsquad.data.squad import SAMPLE, read_squad

SPEECH = joined(read_audio(path).samples for path in sorted(CLIPS.glob("*.flac")))
TEXT = " ".join(dict.fromkeys(question.passage for question in read_squad(SAMPLE) if question.passage.isascii())) * 9
MAX_STREAMS = 10_000


def speech(seconds: float) -> Audio:
    return Audio(np.resize(SPEECH, round(16_000 * seconds)), 16_000)


def widest(seconds: int) -> Iterator[bytes]:
    """192 kHz in 8 channels, a second in each message."""
    yield config(TEXT[:900], 192_000, 8)
    for second in np.split(speech(seconds).at(192_000).samples, seconds):
        yield from chunks(Audio(second.repeat(8), 192_000).pcm16(), 4 << 20)


async def crowd(address: str, streams: int) -> str:
    """Each stream opens, and says nothing. Those that are refused end at once."""
    async with AsyncExitStack() as stack:
        channel = await stack.enter_async_context(grpc.aio.insecure_channel(address, OWN_CONNECTION))
        calls = [channel.stream_stream(METHOD)() for _ in range(streams)]
        await asyncio.gather(*(call.write(config(TEXT[:900])) for call in calls), return_exceptions=True)
        await asyncio.sleep(3)
        counts = Counter([(await call.code()).name if call.done() else "open" for call in calls])
    return ", ".join(f"{count} {name}" for name, count in counts.items())


async def try_service(address: str, process: psutil.Process, cap_s: float) -> None:
    async def attempt(name: str, call: Awaitable[str]) -> None:
        began = time.monotonic()
        ended = await asyncio.wait_for(call, cap_s)
        peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
        row(name, ended, time.monotonic() - began, int(peak_kb) // 1000)

    short, plain = chunks(speech(3).pcm16()), config(TEXT[:900])
    for size in (4 << 20) - 16, (4 << 20) + 16:
        messages = [config(TEXT[:900], 48_000), *chunks(bytes(size), size)]
        await attempt(f"A message of {size:,} bytes", ending(address, messages))
    for size in 100_001, 100_000:
        await attempt(f"A passage of {size:,} bytes", ending(address, [config(TEXT[:size]), *short]))
    await attempt("The same of emoji, each several tokens", ending(address, [config("🌉" * 25_000), *short]))
    await attempt("120 s at 192 kHz in 8 channels", ending(address, widest(120)))
    await attempt("Audio with no end", ending(address, itertools.chain([plain], itertools.cycle(short))))
    await attempt(f"{MAX_STREAMS + 100:,} streams", crowd(address, MAX_STREAMS + 100))
    await attempt("An ordinary question after all that", ending(address, [plain, *short]))


def try_files(folder: Path, cap_s: float) -> None:
    def attempt(name: str, *words: str) -> None:
        result = timed(
            [*RUN, *words], folder, {"SPEECHSQUAD_CACHE": str(folder / "cache")}, timeout_s=cap_s, check=False
        )
        said = result.errors.strip().rpartition("\n")[2].replace(f"{folder}/", "")
        row(name, said if result.status else "OK", result.seconds, result.peak_mb)

    with (folder / "huge.json").open("wb") as file:
        file.truncate(500_000_001)
    attempt("A file over 500 MB", "data.path=huge.json")
    (folder / "m.jsonl").write_text(f'{{"id": "{read_squad(SAMPLE)[0].id}", "audio_filepath": "3600/a.wav"}}')
    for seconds in 600, 3600:
        (folder / str(seconds)).mkdir()
        (folder / f"{seconds}/a.wav").write_bytes(speech(seconds).wav())
        words = "task=reconstruct", "corpus=folder", f"corpus.path={seconds}", "task.speaker_model=resemblyzer"
        attempt(f"A clip of {seconds:,} s, through Mimi and ten metrics", *words)
    attempt("A recording of 3,600 s", "data.manifest=m.jsonl")
    attempt("100,001 streams in the generator", "streams=100001")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--gb", type=float, default=4, help="of data, for each process")
    parser.add_argument("--seconds", type=float, default=900)
    args, _ = arguments(parser, __doc__)
    resource.setrlimit(resource.RLIMIT_DATA, [round(args.gb * 1e9)] * 2)
    head(["Input", "Result", "Seconds", "Most MB of a process"])
    with service() as (address, processes):
        asyncio.run(try_service(address, processes[0], args.seconds))
    with tempfile.TemporaryDirectory() as scratch:
        try_files(Path(scratch), args.seconds)
