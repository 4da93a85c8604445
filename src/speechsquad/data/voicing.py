"""Synthesized question audio: each question always in the same voice, made once and cached."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from speechsquad.audio import Audio
from speechsquad.data.manifest import Recording
from speechsquad.data.squad import Question
from speechsquad.errors import Problem
from speechsquad.files import cache_folder, digest, write_whole

Speaker = Callable[[str], Audio]

RATE_HZ = 16_000
PEAK = 0.7
RECIPE = 1  # raise it with any change to how a question sounds, so that old and new audio never mix


def voiced(
    questions: Sequence[Question], voices: Sequence[str], load_voice: Callable[[str], Speaker], workers: int
) -> dict[str, Recording]:
    folder = cache_folder() / "questions"
    recordings = {}
    for question in questions:
        voice = voices[int(digest(question.id), 16) % len(voices)]
        recordings[question.id] = Recording(folder / f"{digest(RECIPE, voice, question.text)}.wav", voice)

    def synthesize(speak: Speaker, question: Question) -> None:
        path = recordings[question.id].path
        # One of 256 locks, so that jobs which share the cache neither repeat nor wait for each other's work.
        with FileLock(folder / ".locks" / path.name[:2]):
            if not path.exists():
                audio = speak(question.text).at(RATE_HZ)
                if not (peak := np.abs(audio.samples).max(initial=0)):
                    raise Problem(f"The question {question.id!r} cannot be pronounced: {question.text!r}")
                write_whole(path, Audio(audio.samples * (PEAK / peak), RATE_HZ).wav())

    missing = [question for question in questions if not recordings[question.id].path.exists()]
    progress = tqdm(total=len(missing), desc="Voicing questions", disable=not missing, leave=False)
    with progress, ThreadPoolExecutor(workers) as pool:
        for voice in dict.fromkeys(voices):
            if mine := [question for question in missing if recordings[question.id].voice == voice]:
                for _ in pool.map(partial(synthesize, load_voice(voice)), mine):
                    progress.update()
    return recordings
