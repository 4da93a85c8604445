"""Whisper as faster-whisper runs it: CTranslate2, greedy, on the full 30 s window."""

from typing import Literal

from speechsquad.audio import Samples
from speechsquad.components import models
from speechsquad.components.asr import WholeQuestion
from speechsquad.errors import extra


class FasterWhisper:
    rate_hz = 16_000

    def __init__(
        self, model: str, precision: Literal["int8", "float32"] = "int8", threads: int = 1, workers: int = 1
    ) -> None:
        library = extra("faster_whisper", "faster-whisper")
        converted = models.converted(model, f"{__name__}.convert", precision)
        self.version = converted.version
        self._model = library.WhisperModel(
            str(converted.folder), device="cpu", compute_type=precision, cpu_threads=threads, num_workers=workers
        )

    def listen(self, passage: str) -> WholeQuestion:
        return WholeQuestion(self._transcribe)

    def _transcribe(self, samples: Samples) -> str:
        segments, _ = self._model.transcribe(
            samples, language="en", beam_size=1, temperature=0, without_timestamps=True
        )
        return "".join(segment.text for segment in segments)
