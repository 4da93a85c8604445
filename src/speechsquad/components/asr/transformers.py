"""Whisper as transformers runs it: float32, greedy, on the full 30 s window, batched across streams."""

from speechsquad.audio import Samples
from speechsquad.components import models
from speechsquad.components.asr import WholeQuestion
from speechsquad.components.asr.whisper.segments import RATE_HZ, segments
from speechsquad.components.work import Batched, Steps

MAX_TOKENS = 224


class TransformersWhisper:
    rate_hz = RATE_HZ

    def __init__(self, model: str, threads: int = 1) -> None:
        import torch
        import transformers

        torch.set_num_threads(threads)
        transformers.logging.set_verbosity_error()
        source = models.fetch(model)
        self.version = source.version
        self._processor = transformers.WhisperProcessor.from_pretrained(source.folder)
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(source.folder, dtype=torch.float32)
        self._language = {"language": "en"} if self._model.generation_config.is_multilingual else {}

    def listen(self, passage: str) -> WholeQuestion:
        return WholeQuestion(self._transcribe)

    def _transcribe(self, samples: Samples) -> Steps[str]:
        text = ""
        for segment in segments(samples):
            text += yield Batched(self._generate, segment)
        return text

    def _generate(self, batch: list[Samples]) -> list[str]:
        features = self._processor(batch, sampling_rate=RATE_HZ, return_tensors="pt").input_features
        tokens = self._model.generate(features, max_new_tokens=MAX_TOKENS, **self._language)
        return self._processor.batch_decode(tokens, skip_special_tokens=True)
