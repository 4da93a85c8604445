"""Whisper on ONNX Runtime in int8, shaped for short questions about a known passage."""

from functools import cached_property

import numpy as np
from tokenizers import Tokenizer

from speechsquad.audio import Samples
from speechsquad.components import models
from speechsquad.components.asr.whisper.decoding import Decoded, Decoder
from speechsquad.components.asr.whisper.hints import Hints
from speechsquad.components.asr.whisper.network import Network
from speechsquad.components.asr.whisper.segments import RATE_HZ, segments
from speechsquad.components.work import Steps

STEADY_DB = 2.5
MAX_SHORT_WINDOW_S = 15  # beyond it a short window saves little, and may end the transcript at a sentence's end


class Whisper:
    rate_hz = RATE_HZ

    def __init__(
        self,
        model: str,
        use_passage: bool = True,
        short_window: bool = True,
        check_drafts: bool = True,
        threads: int = 1,
    ) -> None:
        converted = models.converted(model, f"{__name__}.convert")
        self.version = converted.version
        self.use_passage, self.short_window, self.check_drafts = use_passage, short_window, check_drafts
        self.tokenizer = Tokenizer.from_file(str(converted.folder / "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True  # an "<|endoftext|>" in the passage is text
        self.network = Network(converted.folder, threads)
        self.decoder = Decoder(self.network, self.tokenizer, converted.folder)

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
        for segment in segments(samples):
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
        if _is_steady(samples):
            return Decoded([])
        audio = self._whisper.network.encode(samples, short_window and len(samples) <= MAX_SHORT_WINDOW_S * RATE_HZ)
        yield None
        drafts = [self._draft, hints.tokens if hints else []] if self._whisper.check_drafts else []
        return (yield from self._whisper.decoder.decode(audio, len(samples) / RATE_HZ, hints, drafts))


def _is_steady(samples: Samples) -> bool:
    """Silence, hiss and hum keep their level in the band of the voice. Whisper would find words in them."""
    size = RATE_HZ // 10
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    band = np.fft.rfft(frames * np.hanning(size))[:, 20:200]  # 200 to 2,000 Hz
    levels_db = 10 * np.log10((np.abs(band) ** 2).sum(axis=1) + 1e-6)
    return not len(frames) or levels_db.max() - np.median(levels_db) < STEADY_DB
