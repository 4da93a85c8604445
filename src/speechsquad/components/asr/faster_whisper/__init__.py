"""Whisper as faster-whisper runs it: CTranslate2, greedy, on the full 30 s window."""

from speechsquad.audio import Samples
from speechsquad.components import Precision, models
from speechsquad.components.asr import WholeQuestion
from speechsquad.errors import extra


class FasterWhisper:
    rate_hz = 16_000

    def __init__(
        self, model: str, device: str = "cpu", precision: Precision = "int8", threads: int = 1, workers: int = 1
    ) -> None:
        library, (kind, _, index) = extra("faster_whisper", "faster-whisper"), device.partition(":")
        converted = models.converted(model, f"{__name__}.convert", precision)
        self.version = converted.version
        self._model = library.WhisperModel(
            str(converted.folder), kind, int(index or 0), precision, cpu_threads=threads, num_workers=workers
        )
        self.device, self.precision = device, self._model.model.compute_type

    def listen(self, passage: str) -> WholeQuestion:
        return WholeQuestion(self._transcribe, self.rate_hz)

    def _transcribe(self, samples: Samples) -> str:
        segments, _ = self._model.transcribe(
            samples, language="en", beam_size=1, temperature=0, without_timestamps=True
        )
        return "".join(segment.text for segment in segments)
