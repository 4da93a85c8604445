"""CMU's PocketSphinx, with the US English model that comes in its package."""

import weakref
from importlib import metadata
from typing import Any

from speechsquad.audio import Audio, Samples, joined
from speechsquad.components.asr.segments import is_steady
from speechsquad.config import Count
from speechsquad.errors import extra

RATE_HZ = 16_000


class PocketSphinx:
    rate_hz, device = RATE_HZ, "cpu"

    def __init__(self, decoders: Count, workers: int = 1) -> None:
        """A decoder takes 100 MB. Beyond `decoders` streams, a question waits for one, or for its own end."""
        library = extra("pocketsphinx", "pocketsphinx")
        self.version = f"en-us of pocketsphinx {metadata.version('pocketsphinx')}"
        self._for_streams, self._for_ends = (
            [library.Decoder(samprate=RATE_HZ, loglevel="FATAL") for _ in range(count)] for count in (decoders, workers)
        )

    def listen(self, passage: str) -> "_Listener":
        return _Listener(self._for_streams, self._for_ends)


class _Listener:
    def __init__(self, for_streams: list[Any], for_ends: list[Any]) -> None:
        self._for_streams, self._for_ends = for_streams, for_ends
        self._decoder: Any = None
        self._heard: list[Samples] = []
        self._decoded = 0

    def feed(self, samples: Samples) -> None:
        self._heard.append(samples)
        if self._decoder or self._take(self._for_streams):
            self._catch_up()

    def finish(self, samples: Samples) -> str:
        self._heard.append(samples)
        if not self._decoder:
            self._take(self._for_ends)  # there is one for each worker
        try:
            self._catch_up()
            self._give_back.detach()
            return _end(self._decoder, self._pool) * (not is_steady(joined(self._heard), RATE_HZ))
        finally:
            self._give_back()

    def _take(self, pool: list[Any]) -> bool:
        try:
            self._decoder, self._pool = pool.pop(), pool
        except IndexError:
            return False
        self._give_back = weakref.finalize(self, _end, self._decoder, pool)
        self._decoder.reinit_feat()  # or it would keep the last speaker's cepstral mean
        self._decoder.start_utt()
        return True

    def _catch_up(self) -> None:
        if audio := Audio(joined(self._heard[self._decoded :]), RATE_HZ).pcm16():
            self._decoder.process_raw(audio)
        self._decoded = len(self._heard)


def _end(decoder: Any, pool: list[Any]) -> str:
    try:
        decoder.end_utt()
        return hypothesis.hypstr if (hypothesis := decoder.hyp()) else ""
    finally:
        pool.append(decoder)
