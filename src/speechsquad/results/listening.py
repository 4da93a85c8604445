"""A blind listening test's folder: what listeners are given, and the key that stays with whoever made it."""

import itertools
import random
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from speechsquad.audio import Audio, levels_db
from speechsquad.audiofiles import read_audio
from speechsquad.data.csvfiles import table_text
from speechsquad.files import write_json, write_whole
from speechsquad.records import FORMAT
from speechsquad.results.pages import data_uri, page

KEY, SCALE = "key.json", {5: "Excellent", 4: "Good", 3: "Fair", 2: "Poor", 1: "Bad"}
RATE_HZ, LEVEL_DB, SET_SIZE = 24_000, -26, 10
KNOWN_TEXT = "The weather was fine, so we walked to the station."


class Key(BaseModel):
    format: int = FORMAT
    runs: dict[str, str] = {}  # each one's folder, by its id
    clips: dict[str, str] = {}  # the id of each one's run
    attention: dict[str, int] = {}
    known: dict[str, list[int]] = {}


def level_matched(audio: Audio) -> Audio:
    """At one rate, with its active speech at -26 dBFS. Frames more than 25 dB below the loudest are not active."""
    levels = levels_db(audio := audio.at(RATE_HZ), 0.02)
    active_db = 10 * np.log10(np.mean(10 ** (levels[levels > levels.max() - 25] / 10))) if len(levels) else LEVEL_DB
    gain = min(10 ** ((LEVEL_DB - active_db) / 20), 1 / max(1e-6, float(np.abs(audio.samples).max())))
    return Audio(audio.samples * np.float32(gain), RATE_HZ)


def write_test(
    folder: Path, key: Key, answers: Sequence[tuple[str, Path]], say: Callable[[str], Audio], audio_url: str, seed: int
) -> int:
    """`answers` has each clip's file after the id of its run. The result is the number of tasks for Mechanical Turk."""
    draws, files = random.Random(seed), {}

    def added(audio: Audio) -> str:
        name = "c" + secrets.token_hex(6)
        files[name] = folder / "audio" / f"{name}.wav"
        write_whole(files[name], level_matched(audio).wav())
        return name

    key.clips = {added(read_audio(path)): run for run, path in draws.sample([*answers], len(answers))}
    good, size = say(KNOWN_TEXT), min(SET_SIZE, len(answers))
    noise = np.random.default_rng(0).normal(0, good.samples.std(), len(good.samples)).astype(np.float32)
    bad = Audio(np.clip(good.samples * 20, -0.1, 0.1) + noise, good.rate_hz)
    tested, sets = itertools.cycle(key.clips), []  # the last set is filled up from the first
    for number in range(-(-len(answers) // size)):
        known, score = added(good if number % 2 else bad), draws.choice([*SCALE])
        attention = added(say(f"This is a check of your attention. For this clip, please choose: {SCALE[score]}."))
        key.known[known], key.attention[attention] = [3, 4, 5] if number % 2 else [1, 2], score
        sets.append(draws.sample([*itertools.islice(tested, size), known, attention], size + 2))

    columns = [f"clip_{number}" for number in range(1, size + 3)]
    write_whole(folder / "mturk.csv", table_text(columns, ([f"{name}.wav" for name in row] for row in sets)).encode())
    hosted = [(column, f"{audio_url.rstrip('/')}/${{{column}}}") for column in columns]
    write_whole(folder / "mturk.html", page("mturk.html", clips=hosted, scale=SCALE))
    embedded = ((name, data_uri(path.read_bytes(), "audio/wav")) for name, path in sorted(files.items()))
    write_whole(folder / "listen.html", page("listen.html", clips=embedded, scale=SCALE))
    write_json(folder / KEY, key.model_dump())
    return len(sets)
