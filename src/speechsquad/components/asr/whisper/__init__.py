"""Whisper, shaped for short questions about a known passage: int8 on the CPU, or batched floats on any device."""

from functools import cached_property

from tokenizers import Tokenizer

from speechsquad.audio import Samples
from speechsquad.components import Precision, models
from speechsquad.components.asr.segments import is_steady, segments
from speechsquad.components.asr.whisper.decoding import Decoded, Decoder, Network
from speechsquad.components.asr.whisper.hints import Hints
from speechsquad.components.asr.whisper.window import RATE_HZ, window
from speechsquad.components.devices import use_device
from speechsquad.components.work import Steps, steps

MAX_SHORT_WINDOW_S = 15  # beyond it a short window saves little, and may end the transcript at a sentence's end


class Whisper:
    rate_hz = RATE_HZ

    def __init__(
        self,
        model: str,
        use_passage: bool = True,
        short_window: bool = True,
        check_drafts: bool = True,
        device: str = "cpu",
        precision: Precision | None = None,
        threads: int = 1,
    ) -> None:
        self.device, self.precision = device, models.precision_on(device, precision)
        if self.precision == "int8":
            from speechsquad.components.asr.whisper.network import SLOTS, OnnxNetwork

            source = models.converted(model, f"{__name__}.convert", str(SLOTS))
            self.network: Network = OnnxNetwork(source.folder, threads)
        else:
            from speechsquad.components.asr.whisper.batched import BatchedNetwork

            self.device, source = use_device(device), models.fetch(model)
            self.network = BatchedNetwork(source.folder, device, self.precision, threads)
        self.version = source.version
        self.use_passage, self.short_window, self.check_drafts = use_passage, short_window, check_drafts
        self.tokenizer = Tokenizer.from_file(str(source.folder / "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True  # an "<|endoftext|>" in the passage is text
        self.decoder = Decoder(self.network, self.tokenizer, source.folder)

    def listen(self, passage: str) -> "_Listener":
        return _Listener(self, passage)


class _Listener:
    def __init__(self, whisper: Whisper, passage: str) -> None:
        self._whisper, self._passage = whisper, passage
        self._draft: list[int] = []

    def guess(self, samples: Samples) -> Steps[str]:
        self._draft = (yield from self._decode(samples, self._hints, self._whisper.short_window)).tokens
        return self._whisper.tokenizer.decode(self._draft)

    def finish(self, samples: Samples) -> Steps[str]:
        tokens = []
        for segment in segments(samples, RATE_HZ):
            decoded = yield from self._decode(segment, self._hints, self._whisper.short_window)
            if decoded.derailed and (self._hints or self._whisper.short_window):
                yield None
                decoded = yield from self._decode(segment, None, short_window=False)
            tokens += decoded.tokens
        return self._whisper.tokenizer.decode(tokens)

    @cached_property
    def _hints(self) -> Hints | None:
        helps = self._whisper.use_passage and self._passage.strip()
        return Hints(self._whisper.tokenizer, self._passage) if helps else None

    def _decode(self, samples: Samples, hints: Hints | None, short_window: bool) -> Steps[Decoded]:
        if is_steady(samples, RATE_HZ):
            return Decoded([])
        frames = window(samples, short_window and len(samples) <= MAX_SHORT_WINDOW_S * RATE_HZ)
        audio = yield from steps(self._whisper.network.encode(frames))
        drafts = [self._draft, hints.tokens if hints else []] if self._whisper.check_drafts else []
        return (yield from self._whisper.decoder.decode(audio, len(samples) / RATE_HZ, hints, drafts))
