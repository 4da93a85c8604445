"""What a question's audio goes through before it is sent: silence, noise, then the codec. Each step is cached."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from speechsquad.audio import Audio, trailing_silence_s
from speechsquad.components.codec.store import Store, sharded
from speechsquad.config import Config
from speechsquad.data.manifest import Recording
from speechsquad.data.voicing import RATE_HZ
from speechsquad.errors import Problem, cause
from speechsquad.files import cache_folder, digest, file_digest, write_json, write_whole
from speechsquad.metrics import Figures
from speechsquad.service.engines import describe
from speechsquad.tasks.parts.coding import CODEC_SETTINGS, codec_loader, each

CHANNEL_SETTINGS = ("rough", *CODEC_SETTINGS)
RECIPE = 1  # raise it with any change to a step
Step = Callable[[Recording, Audio], tuple[Audio, dict[str, Any]]]  # the audio after it, and what is known of that


class Channel:
    def __init__(self, config: Config) -> None:
        self._config, self._load, self._rough = config, codec_loader(config, needs_audio=True), config.rough
        self._codes = not config.codec["_target_"].endswith(".NoCodec")
        self._roughens = bool(self._rough.snr_db is not None or self._rough.lead_ms or self._rough.tail_ms)

    def passed(self, recordings: dict[str, Recording]) -> dict[str, Recording]:
        steps: list[tuple[object, Step]] = [((self._rough, self._config.seed), self._roughened)] * self._roughens
        if self._codes:
            steps.append(((self._store.key, self._store.delay_s), self._coded))

        def through(recording: Recording) -> Recording:
            for key, step in steps:
                recording = _after(recording, key, step)
            return recording

        return dict(zip(recordings, each(self._config, through, [*recordings.values()], "Preparing"), strict=True))

    def labels(self, recordings: list[Recording]) -> Figures:
        """Of recordings that have passed."""
        voices = sorted({recording.voice for recording in recordings if recording.voice})
        kinds = [f"synthesized ({', '.join(voices)})"] * bool(voices) + ["recorded"] * any(
            not r.voice for r in recordings
        )
        added = [f"white noise at {self._rough.snr_db} dB SNR"] * (self._rough.snr_db is not None)
        added += [
            f"{ms} ms of silence {at}"
            for ms, at in ((self._rough.lead_ms, "before"), (self._rough.tail_ms, "after"))
            if ms
        ]
        figures: Figures = {"audio": ", with ".join([" and ".join(kinds), *added])}
        if self._codes:
            figures |= {"codec": self._store.codec.version, "codec_device": describe(self._store.codec)["device"]}
            if (sizes := [recording.known for recording in recordings])[0]["bits"] is not None:
                figures["bitrate_bps"] = sum(size["bits"] for size in sizes) / sum(size["audio_s"] for size in sizes)
        return figures

    @cached_property
    def _store(self) -> Store:
        return self._load()

    def _roughened(self, recording: Recording, audio: Audio) -> tuple[Audio, dict[str, Any]]:
        """The noise's level is set against the recording as it was, and its samples are the same at every level."""
        clean, (lead, tail) = (
            audio.at(RATE_HZ).samples,
            (RATE_HZ * ms // 1000 for ms in (self._rough.lead_ms, self._rough.tail_ms)),
        )
        samples = np.pad(clean, (lead, tail))
        if self._rough.snr_db is not None:
            random = np.random.default_rng(int(digest(self._config.seed, file_digest(recording.path)), 16))
            samples += random.standard_normal(len(samples), np.float32) * clean.std() / 10 ** (self._rough.snr_db / 20)
        silence_s = trailing_silence_s(audio)
        known = {"trailing_silence_s": None if silence_s is None else silence_s + tail / RATE_HZ}
        return Audio(samples / max(1, float(np.abs(samples).max())), RATE_HZ), known

    def _coded(self, recording: Recording, audio: Audio) -> tuple[Audio, dict[str, Any]]:
        try:
            encoding = self._store.encoding(recording.path, audio)
            samples = self._store.decoded(encoding).at(RATE_HZ).samples
        except Exception as error:
            raise Problem(f"The codec failed on {recording.path}: {cause(error)}") from error
        length = round(audio.seconds * RATE_HZ)  # as before, so that the question ends when it did
        known = {"trailing_silence_s": trailing_silence_s(audio)} | recording.known
        known |= {"bits": self._store.codec.bits(encoding.encoded), "audio_s": audio.seconds}
        return Audio(np.pad(samples[:length], (0, max(0, length - len(samples)))), RATE_HZ), known


def _after(recording: Recording, key: object, step: Step) -> Recording:
    path = sharded(cache_folder() / "channel", digest(RECIPE, key, file_digest(recording.path)), ".wav")
    if not path.exists():
        audio, known = step(recording, recording.read())
        write_json(path.with_suffix(".json"), known)
        write_whole(path, audio.wav())
    return replace(recording, path=path, known=json.loads(path.with_suffix(".json").read_bytes()))
