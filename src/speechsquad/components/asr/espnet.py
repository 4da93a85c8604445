"""ESPnet's `Speech2Text`, on the whole question."""

from typing import Any

from speechsquad.audio import Samples
from speechsquad.components.asr import WholeQuestion
from speechsquad.components.asr.segments import segments
from speechsquad.components.espnet import EspnetEngine


class EspnetRecognizer(EspnetEngine):
    def __init__(self, model: str, options: dict[str, Any], device: str = "cpu", threads: int = 1) -> None:
        from humanfriendly import parse_size

        super().__init__("asr_inference.Speech2Text", model, device, threads, **options)
        frontend = self._model.asr_train_args.frontend_conf or {}
        self.rate_hz: int = parse_size(str(frontend.get("fs", 16_000)))  # recipes write it as "16k"

    def listen(self, passage: str) -> WholeQuestion:
        return WholeQuestion(self._transcribe, self.rate_hz)

    def _transcribe(self, samples: Samples) -> str:
        results = map(self.infer, segments(samples, self.rate_hz))
        return " ".join(best[0][0] or "" for best in results if best)
