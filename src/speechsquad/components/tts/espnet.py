"""ESPnet's `Text2Speech`, which gives a whole answer at once."""

from collections.abc import Iterator
from typing import Any

from speechsquad.audio import Samples
from speechsquad.components.espnet import EspnetEngine
from speechsquad.errors import Problem


class EspnetSynthesizer(EspnetEngine):
    def __init__(self, model: str, options: dict[str, Any], device: str = "cpu", threads: int = 1) -> None:
        super().__init__("tts_inference.Text2Speech", model, device, threads, **options)
        if not self._model.fs or (self._model.tts.require_vocoder and self._model.vocoder is None):
            raise Problem(f"{model} makes no waveform by itself: give tts.options.vocoder_config and .vocoder_file")
        self.rate_hz: int = self._model.fs

    def speak(self, text: str) -> Iterator[Samples]:
        if len(self._model.preprocess_fn("<dummy>", {"text": text})["text"]):  # it fails on no tokens
            yield self.infer(text)["wav"].flatten().float().cpu().numpy()
