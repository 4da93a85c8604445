"""A quick look at the answers' audio with no listeners: whether Whisper understands it, and what DNSMOS makes of it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from speechsquad.audio import Audio
from speechsquad.audiofiles import read_audio
from speechsquad.components.work import Work, complete
from speechsquad.errors import extra
from speechsquad.metrics import Figures
from speechsquad.metrics.intervals import grouped_interval
from speechsquad.metrics.wer import word_errors
from speechsquad.records import Record
from speechsquad.results.folders import ANSWERS

EAR, RATE_HZ = "openai/whisper-base", 16_000


def dnsmos() -> Any:
    return extra("speechmos.dnsmos", "judge")


def heard(audio: Audio) -> str:
    work: Work[str] = _ear().listen("").finish(audio.at(RATE_HZ).samples)
    return complete(work)


def judged_figures(folder: Path, records: Sequence[Record]) -> Figures:
    kept = [(record, path) for record in records if (path := folder / ANSWERS / f"{record.number}.wav").exists()]
    if not kept:
        return {"judged_answers": 0}
    scores, errors, words = np.zeros((3, len(kept)))
    for index, (record, path) in enumerate(kept):
        audio = read_audio(path, max_s=600).at(RATE_HZ)
        scores[index] = dnsmos().run(np.clip(audio.samples, -1, 1), RATE_HZ)["p808_mos"]
        errors[index], words[index] = word_errors(record.answer or "", heard(audio))
    figures: Figures = {"judged_answers": len(kept), "predicted_mos": float(scores.mean())}
    figures |= grouped_interval("predicted_mos", scores, [record.id for record, _ in kept], (1, 5))
    return figures | {"answer_wer": float(100 * errors.sum() / words.sum())} if words.sum() else figures


@cache
def _ear() -> Any:
    from speechsquad.components.asr.whisper import Whisper

    return Whisper(EAR, short_window=False)
