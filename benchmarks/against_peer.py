"""Our default service against the tuned peer, in one sitting. Run it on an otherwise idle machine.

    python benchmarks/against_peer.py latency capacity accuracy unseen -- data=squad

Words after `--` go to every run.
"""

import argparse
import json
import shlex
import tempfile
from pathlib import Path

import numpy as np
from common import RUN, arguments, head, measure, row, serving

from speechsquad.audio import Audio
from speechsquad.audiofiles import read_audio

OURS = f"{shlex.join(RUN)} task=serve task.port={{port}}"
PEER = OURS + " asr=faster_whisper tts.stream=false tts.trim=false"
PEER += " placement.workers={workers} placement.threads={threads}"
LATENCIES = ("latency_p50_ms", "latency_avg_ms", "audible_latency_p50_ms", "answer_latency_p50_ms", "abstain_percent")
UNSEEN_VOICE, UNSEEN_SNR_DB = "en_GB-cori-high", 15


def latency() -> None:
    head(["One stream", "chunk_size", *LATENCIES, "P50, times lower", "mean, times lower"])
    asked = ("streams=1", "questions=24", *words)
    with serving(args.peer, workers=1, threads=args.cores) as address:
        peer = measure(f"target={address}", *asked)
    row("peer", 200, *(peer[key] for key in LATENCIES), "", "")
    with serving(OURS) as address:
        for chunk_size in (200, 50, 800):
            ours = measure(f"target={address}", f"chunk_size={chunk_size}", *asked)
            row(
                "ours", chunk_size, *(ours[key] for key in LATENCIES), *(peer[key] / ours[key] for key in LATENCIES[:2])
            )


def capacity() -> None:
    head(["Capacity", "max_streams", "latency_p95_ms", "next_streams", "bound_by"])
    most = []
    for name, command, start in (("peer", args.peer, 4 * args.cores), ("ours", OURS, 16 * args.cores)):
        with serving(command, workers=args.cores, threads=1) as address:
            found = measure("task=capacity", f"target={address}", f"streams={start}", *words)
        row(name, *(found.get(key, "") for key in ("max_streams", "latency_p95_ms", "next_streams", "bound_by")))
        most.append(found["max_streams"])
    row("times as many", most[1] / most[0] if most[0] else "", "", "", "")


def accuracy(*asked: str) -> None:
    head(["Accuracy", "wer", "typed_f1", "f1", "F1 lost", "typed_has_answer_f1", "has_answer_f1", "F1 lost"])
    losses = []
    for name, asr in (("peer", "faster_whisper"), ("ours", "whisper")):
        got = measure("task=accuracy", f"asr={asr}", *words, *asked or ["questions=2000"])
        pairs = [(got[f"typed_{key}"], got[key]) for key in ("f1", "has_answer_f1")]
        row(name, got["wer"], *(cell for typed, spoken in pairs for cell in (typed, spoken, typed - spoken)))
        losses.append(np.array([typed - spoken for typed, spoken in pairs]))
    overall, answerable = map(float, losses[1] / losses[0])
    row("share of the peer's loss", "", "", "", overall, "", "", answerable)


def unseen() -> None:
    """Accuracy with a voice and a noise that nothing was tuned on."""
    with tempfile.TemporaryDirectory() as folder:
        measure("task=voice", f"task.output={folder}", f"data.voices=[{UNSEEN_VOICE}]", "questions=500", *words)
        manifest, random = Path(folder, "questions.jsonl"), np.random.default_rng(0)
        for name in sorted({json.loads(line)["audio_filepath"] for line in manifest.read_text().splitlines()}):
            clean = read_audio(path := Path(folder, name))
            noise = random.normal(0, clean.samples.std() * 10 ** (-UNSEEN_SNR_DB / 20), len(clean.samples))
            path.write_bytes(Audio(clean.samples + noise, clean.rate_hz).wav())
        accuracy(f"data.manifest={manifest}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, capacity, accuracy, unseen)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--peer", default=PEER, help="a server's command, with {port} and perhaps {workers}")
    parser.add_argument("--cores", type=int, default=2)
    args, words = arguments(parser, __doc__)
    for name in args.parts:
        parts[name]()
