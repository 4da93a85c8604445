"""Each graph of the default service on one core, beside the least time that the core could take over its products.

    python benchmarks/stages.py DEV_SET.json voiced/questions.jsonl

The floor counts multiplications at the rate of one large product, and the decoder's weights at the rate at which a
product of one row reads them. It leaves out all other work, so no real graph reaches it.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import head, row

from speechsquad.audiofiles import read_audio
from speechsquad.components.asr.whisper import Whisper
from speechsquad.components.graph import Graph
from speechsquad.components.qa.extractive import ExtractiveReader
from speechsquad.components.runtime import Session
from speechsquad.components.tts.piper import Piper
from speechsquad.components.work import complete
from speechsquad.data.manifest import read_manifest
from speechsquad.data.squad import read_squad

QUESTIONS = 100


def multiplications_per_s(int8: bool, rows: int, columns: int) -> float:
    graph, weight = Graph(), np.random.default_rng(0).standard_normal((1024, columns), np.float32)
    x = graph.input("x", np.float32, [rows, 1024])
    graph.output("y", graph.int8_product(x, weight) if int8 else graph.op("MatMul", x, weight))
    with tempfile.NamedTemporaryFile() as file:
        graph.save(Path(file.name))
        session, inputs, times = Session(Path(file.name), 1), {"x": np.ones((rows, 1024), np.float32)}, []
    for _ in range(30):
        began = time.perf_counter()
        session.run(inputs)
        times.append(time.perf_counter() - began)
    return rows * weight.size / float(np.median(times))


def floor_s(inputs: dict[str, np.ndarray], result: np.ndarray) -> tuple[str, float]:
    """The graph's name and floor. The constants are the weights that each row, token or frame passes through."""
    if "power" in inputs:
        frames = len(inputs["positions"])
        return "Whisper encoder", frames * 22.0e6 / INT8 + (6 * 2 * 512 * frames**2 + frames * 1.0e6) / FLOAT
    if "tokens" in inputs:
        products = len(inputs["tokens"]) * 18.9e6 + len(inputs["scored"]) * 29.7e6
        return "Whisper decoder", max(products / INT8, 48.6e6 / BYTES)
    if "ids" in inputs:
        tokens = inputs["ids"].size
        return "Reader", tokens * 42.5e6 / INT8 + 6 * 2 * 768 * tokens**2 / FLOAT
    if "scales" in inputs:
        return "Piper front", (inputs["input"].size * 6.8e6 + result.shape[2] * 7.1e6) / FLOAT
    return "Piper vocoder", result.size / 256 * 22.7e6 / FLOAT


if __name__ == "__main__":
    INT8, FLOAT = (multiplications_per_s(int8, 512, 2048) for int8 in (True, False))
    BYTES = multiplications_per_s(True, 1, 47_500)
    print(f"One core: {INT8 / 5e8:.0f} GOP/s in int8, {FLOAT / 5e8:.0f} in float32, {BYTES / 1e9:.0f} GB/s")
    questions = {question.id: question for question in read_squad(Path(sys.argv[1]))}
    recordings = list(read_manifest(Path(sys.argv[2]), questions).items())[:QUESTIONS]
    asr, qa = Whisper("openai/whisper-base"), ExtractiveReader("deepset/tinyroberta-squad2")
    tts, totals, run = Piper("en_US-ljspeech-medium"), defaultdict(lambda: np.zeros(3)), Session.run

    def timed(session: Session, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        began = time.perf_counter()
        results = run(session, inputs)
        took = time.perf_counter() - began
        name, floor = floor_s(inputs, results[0])
        totals[name] += 1, 1000 * took, 1000 * floor
        return results

    Session.run = timed
    for id, recording in recordings:
        passage = questions[id].passage
        heard = complete(asr.listen(passage).finish(read_audio(recording.path).at(asr.rate_hz).samples))
        list(tts.speak(complete(qa.read(heard, passage)).text))
    head(["For each question", "calls", "ms", "floor, ms", "times the floor"])
    for name, total in totals.items():
        row(name, *map(float, total / len(recordings)), float(total[1] / total[2]))
