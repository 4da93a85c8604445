"""The codec tasks, from an empty cache, beside CodecBench's way of doing the same work. Run it on an idle machine.

    python benchmarks/codecbench.py reconstruct FOLDER [CLIPS]
    python benchmarks/codecbench.py classify FOLDER LABEL_COLUMN

Its way is a clip at a time on all cores, a pass over the files for each metric, and encoding again in every epoch. It
is given our own metric functions. One epoch of its classifier is timed, and scaled to the 81 passes of five folds.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from common import head, measure, row

from speechsquad.audio import Audio
from speechsquad.audiofiles import read_audio
from speechsquad.components.speaker import speaker_model
from speechsquad.data.corpus import audio_files
from speechsquad.metrics.reconstruction import score
from speechsquad.tasks.reconstruct import FOR_SPEECH

CODEBOOKS, PASSES, TIMED_CLIPS = (4, 8, 16, 32), 81, 160


@torch.no_grad()
def their_reconstruction(paths: list[Path], codebooks: int, scratch: Path) -> dict[str, float]:
    model, embed = transformers.MimiModel.from_pretrained("kyutai/mimi"), speaker_model("resemblyzer", "cpu")[1]
    for path in paths:
        samples = torch.from_numpy(read_audio(path).at(24_000).samples)[None, None]
        decoded = model(samples, num_quantizers=codebooks).audio_values.flatten().numpy()
        (scratch / path.name).write_bytes(Audio(decoded, 24_000).wav())
    means = {}
    for name in FOR_SPEECH:
        scores = []
        for path in paths:
            x, y = (read_audio(file).at(16_000).samples for file in (path, scratch / path.name))
            x, y = x[: len(y)], y[: len(x)]
            is_speaker = name == "speaker_similarity"
            scores.append(embed(x) @ embed(y) if is_speaker else score(name, Audio(x, 16_000), Audio(y, 16_000)))
        means[name] = float(np.mean(scores))
    return means


def reconstruct(folder: Path, scratch: Path, count: str = "100") -> None:
    paths = sorted(audio_files(folder))
    paths = paths[:: max(1, len(paths) // int(count))]
    (scratch / "corpus").mkdir()
    for path in paths:
        (scratch / "corpus" / path.name).symlink_to(path.absolute())
    words = "task=reconstruct", "corpus=folder", f"corpus.path={scratch}/corpus", "task.speaker_model=resemblyzer"
    began = time.perf_counter()
    sweep = f"codec.codebooks={','.join(map(str, CODEBOOKS))}", f"hydra.sweep.dir={scratch}/sweep"
    measure("-m", *words, *sweep)
    ours_s, began = time.perf_counter() - began, time.perf_counter()
    theirs = [their_reconstruction(paths, codebooks, scratch) for codebooks in CODEBOOKS]
    theirs_s = time.perf_counter() - began
    head(["codebooks", "way", *FOR_SPEECH])
    for number, codebooks in enumerate(CODEBOOKS):
        ours = json.loads((scratch / f"sweep/{number}/summary.json").read_text())
        for way, scores in (("ours", ours), ("theirs", theirs[number])):
            row(codebooks, way, *(f"{scores[name]:.4g}" for name in FOR_SPEECH))
    print(f"\n{len(paths)} clips: {ours_s:.0f} s against {theirs_s:.0f} s, {theirs_s / ours_s:.2f} times as fast")


@torch.no_grad()
def classify(folder: Path, scratch: Path, label: str) -> None:
    began = time.perf_counter()
    ours = measure("task=classify", "corpus=labels", f"corpus.path={folder}", f"corpus.label={label}")
    ours_s, paths = time.perf_counter() - began, sorted(audio_files(folder))
    model, timed = transformers.MimiModel.from_pretrained("kyutai/mimi"), paths[:: max(1, len(paths) // TIMED_CLIPS)]
    began = time.perf_counter()
    for path in timed:
        samples = torch.from_numpy(read_audio(path).at(24_000).samples)[None, None]
        model.quantizer.decode(model.encode(samples, num_quantizers=8).audio_codes).mean(2)
    theirs_s = (time.perf_counter() - began) * len(paths) / len(timed) * PASSES
    print(f"Accuracy {ours['accuracy']:.1f}: {ours_s:.0f} s against {theirs_s:.0f} s, {theirs_s / ours_s:.0f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPEECHSQUAD_CACHE"] = scratch
        {"reconstruct": reconstruct, "classify": classify}[sys.argv[1]](Path(sys.argv[2]), Path(scratch), *sys.argv[3:])
