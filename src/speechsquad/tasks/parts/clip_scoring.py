"""One clip through a codec and the chosen metrics. Scores are cached, so a stopped run goes on where it was."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from speechsquad.audio import Audio
from speechsquad.audiofiles import read_audio
from speechsquad.components.codec.store import MAX_CLIP_S, Store, sharded
from speechsquad.data.corpus import Clip
from speechsquad.errors import Problem, cause
from speechsquad.files import cache_folder, digest, write_json, write_whole
from speechsquad.isolation import Crashed, isolated
from speechsquad.metrics import reconstruction
from speechsquad.metrics.reconstruction import RATE_HZ, SILENT, Unscorable, check_scorable
from speechsquad.processes import libraries
from speechsquad.records import Reconstructed
from speechsquad.tasks.parts.coding import identity

RECIPE = 1  # raise it with any change to a metric
SPEAKER, MIN_SPEAKER_S = "speaker_similarity", 0.5
LIBRARIES = "pesq", "pystoi", "visqol-python", "soxr"
MAX_MISSING_S, MAX_MISSING_SHARE = 0.2, 0.02


@dataclass(frozen=True)
class Scorer:
    store: Store
    metrics: Sequence[str]
    visqol_hz: int
    speaker: tuple[str, Any] | None  # its version, and its function
    pairs: dict[str, Path]  # by clip id: how the names of its two files begin
    unscored: dict[str, str]  # why a metric is skipped for every clip

    @cached_property
    def folder(self) -> Path:
        return cache_folder() / "scores" / digest(RECIPE, self.store.key, [*map(libraries().get, LIBRARIES)])

    def record(self, clip: Clip) -> Reconstructed:
        record = Reconstructed(**identity(clip))
        kept = sharded(self.folder, record.content, ".json")
        known = json.loads(kept.read_bytes()) if kept.exists() else {}
        absent = [name for name in self.metrics if self._key(name) not in known and name not in self.unscored]
        if absent or clip.id in self.pairs:
            try:
                known |= self._measure(clip, absent, record)
                write_json(kept, known)
            except OSError:
                raise
            except Exception as error:
                record.error = cause(error)
                return record
        record.audio_s, record.bits = known["audio_s"], known["bits"]
        for name in self.metrics:
            value = self.unscored.get(name) or known[self._key(name)]
            if isinstance(value, str):
                record.skipped[name] = value
            else:
                record.scores[name] = value
        return record

    def _key(self, name: str) -> str:
        return {"visqol": f"visqol {self.visqol_hz}", SPEAKER: f"speaker {self.speaker and self.speaker[0]}"}.get(
            name, name
        )

    def _measure(self, clip: Clip, names: list[str], record: Reconstructed) -> dict[str, Any]:
        original = read_audio(clip.path, MAX_CLIP_S)
        record.audio_s = original.seconds
        found: dict[str, Any] = {"audio_s": original.seconds, "bits": None}
        try:
            check_scorable(original)
        except Unscorable as reason:
            return found | dict.fromkeys(map(self._key, names), str(reason))
        encoding = self.store.encoding(clip.path, original)
        began = time.perf_counter()
        decoded = self.store.decoded(encoding)
        record.took_s = dict(encoding.took_s)
        if self.store.codec.encoder_key and not hasattr(self.store.codec, "step"):
            record.took_s["decode"] = time.perf_counter() - began
        # Either would pass for a skipped clip or a good one, and raise the codec's mean.
        may_lack_s = abs(self.store.delay_s) + MAX_MISSING_S + MAX_MISSING_SHARE * original.seconds
        if original.seconds - decoded.seconds > may_lack_s:
            raise Problem(f"the codec made {decoded.seconds:.2f} s of {original.seconds:.2f} s")
        if np.ptp(decoded.samples) < min(SILENT, float(np.ptp(original.samples)) / 100):
            raise Problem("the codec made silence of it")
        for side, audio in (("original", original), ("decoded", decoded)) if clip.id in self.pairs else ():
            write_whole(Path(f"{self.pairs[clip.id]}-{side}.wav"), audio.wav())
        rates = {"visqol": self.visqol_hz, "mel_loss_fullband": min(original.rate_hz, 48_000)}
        pairs = {hz: _pair(original, decoded, hz) for hz in {rates.get(name, RATE_HZ) for name in names}}
        for name in names:
            found[self._key(name)] = self._score(name, record.content, *pairs[rates.get(name, RATE_HZ)])
        return found | {"bits": self.store.codec.bits(encoding.encoded)}

    def _score(self, name: str, content: str, original: Audio, decoded: Audio) -> float | str:
        if name != SPEAKER:
            try:
                return isolated(reconstruction.score, name, original, decoded)
            except Crashed as error:
                raise Problem(f"{name} crashed on it") from error
        if original.seconds < MIN_SPEAKER_S:
            return f"a speaker's embedding needs {MIN_SPEAKER_S} s"
        assert self.speaker
        version, embed = self.speaker
        kept = sharded(cache_folder() / "speakers", digest(RECIPE, version, content, len(original.samples)), ".json")
        if not kept.exists():
            write_json(kept, embed(original.samples).tolist())
        return float(embed(decoded.samples) @ np.array(json.loads(kept.read_bytes())))


def _pair(original: Audio, decoded: Audio, rate_hz: int) -> tuple[Audio, Audio]:
    x, y = original.at(rate_hz).samples, decoded.at(rate_hz).samples
    return Audio(x[: len(y)], rate_hz), Audio(y[: len(x)], rate_hz)
