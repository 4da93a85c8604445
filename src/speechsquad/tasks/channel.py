"""What a question's audio goes through before it is sent: the codec. The result is made once, and cached."""

import json
from dataclasses import replace
from functools import cached_property

import numpy as np

from speechsquad.audio import Audio
from speechsquad.components.codec.store import Store, sharded
from speechsquad.config import Config
from speechsquad.data.manifest import Recording
from speechsquad.data.voicing import RATE_HZ
from speechsquad.errors import Problem, cause
from speechsquad.files import cache_folder, digest, file_digest, write_json, write_whole
from speechsquad.metrics import Figures
from speechsquad.service.engines import describe
from speechsquad.tasks.coding import codec_loader, each


class Channel:
    def __init__(self, config: Config) -> None:
        self._config, self._load = config, codec_loader(config, needs_audio=True)
        self._is_clear = config.codec["_target_"].endswith(".NoCodec")

    def passed(self, recordings: dict[str, Recording]) -> dict[str, Recording]:
        if self._is_clear:
            return recordings
        self._store.delay_s  # noqa: B018  (once, before the threads need it)
        return dict(zip(recordings, each(self._config, self._pass, [*recordings.values()], "Coding"), strict=True))

    def labels(self, recordings: list[Recording]) -> Figures:
        """Of recordings that have passed."""
        voices = sorted({recording.voice for recording in recordings if recording.voice})
        kinds = [f"synthesized ({', '.join(voices)})"] * bool(voices) + ["recorded"] * any(
            not r.voice for r in recordings
        )
        figures: Figures = {"audio": " and ".join(kinds)}
        if self._is_clear:
            return figures
        sizes = [json.loads(recording.path.with_suffix(".json").read_bytes()) for recording in recordings]
        figures |= {"codec": self._store.codec.version, "codec_device": describe(self._store.codec)["device"]}
        if sizes[0]["bits"] is not None:
            figures["bitrate_bps"] = sum(size["bits"] for size in sizes) / sum(size["audio_s"] for size in sizes)
        return figures

    @cached_property
    def _store(self) -> Store:
        return self._load()

    def _pass(self, recording: Recording) -> Recording:
        path = sharded(cache_folder() / "coded", digest(self._store.key, file_digest(recording.path)), ".wav")
        if not path.exists():
            original = recording.read()
            try:
                encoding = self._store.encoding(recording.path, original)
                samples = self._store.decoded(encoding).at(RATE_HZ).samples
            except Exception as error:
                raise Problem(f"The codec failed on {recording.path}: {cause(error)}") from error
            length = round(original.seconds * RATE_HZ)  # as before, so that the question ends when it did
            write_json(
                path.with_suffix(".json"),
                {"bits": self._store.codec.bits(encoding.encoded), "audio_s": original.seconds},
            )
            write_whole(path, Audio(np.pad(samples[:length], (0, max(0, length - len(samples)))), RATE_HZ).wav())
        return replace(recording, path=path)
