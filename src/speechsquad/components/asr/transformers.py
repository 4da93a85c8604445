"""Any CTC or sequence-to-sequence recognizer as transformers runs it, with greedy decoding."""

from typing import Any

from speechsquad.audio import Samples
from speechsquad.components import FloatPrecision, models
from speechsquad.components.asr import WholeQuestion
from speechsquad.components.asr.segments import segments
from speechsquad.components.devices import use_device
from speechsquad.components.work import Batched, Steps

MAX_TOKENS = 224


class Transformers:
    def __init__(self, model: str, device: str = "cpu", precision: FloatPrecision | None = None, threads: int = 1):
        from speechsquad.components import torching

        self.device = use_device(device)
        self.precision = precision or ("float32" if device == "cpu" else "float16")
        import transformers

        source = models.fetch(model)
        config = transformers.AutoConfig.from_pretrained(source.folder)
        self._ctc = type(config) in transformers.MODEL_FOR_CTC_MAPPING
        self._whisper = config.model_type == "whisper"
        kind = "AutoModelForCTC" if self._ctc else "AutoModelForSpeechSeq2Seq"
        self._model = torching.pretrained(kind, source.folder, device, self.precision, threads, "speech recognition")
        self._processor = transformers.AutoProcessor.from_pretrained(source.folder)
        self.version, self.rate_hz = source.version, self._processor.feature_extractor.sampling_rate

    def listen(self, passage: str) -> WholeQuestion:
        return WholeQuestion(self._transcribe, self.rate_hz)

    def _transcribe(self, samples: Samples) -> Steps[str]:
        """Whisper pads all audio to 30 s. For other models, the padding of a batch would change the words."""
        texts = []
        for segment in segments(samples, self.rate_hz):
            if self._whisper:
                texts.append((yield Batched(self._decode, segment, exclusive=self.device != "cpu")))
            else:
                texts += self._decode([segment])
        return " ".join(map(str.strip, texts))

    def _decode(self, batch: list[Samples]) -> list[str]:
        inputs = self._processor.feature_extractor(batch, sampling_rate=self.rate_hz, return_tensors="pt")
        inputs = inputs.to(self._model.device, self._model.dtype)
        if self._ctc:
            return self._processor.tokenizer.batch_decode(self._model(**inputs).logits.argmax(-1))
        options: dict[str, Any] = {"max_new_tokens": MAX_TOKENS, "num_beams": 1, "do_sample": False}
        if getattr(self._model.generation_config, "is_multilingual", False):
            options["language"] = "en"
        return self._processor.batch_decode(self._model.generate(**inputs, **options), skip_special_tokens=True)
