"""Notes in a question's record what the server sends, and when."""

import math

import numpy as np

from speechsquad import wire
from speechsquad.audio import AUDIBLE
from speechsquad.errors import Problem
from speechsquad.records import Record

FAR_OUTSIDE = 4.0
MAX_ANSWER_S = 600


class WrongFormat(Problem):
    """No figure of the run can be trusted."""


class Receiver:
    def __init__(self, record: Record, answer_format: str, keep_audio: bool = False) -> None:
        self._record = record
        self._type = np.dtype("<f4" if answer_format == "float32" else "<i2")
        self._threshold = AUDIBLE if answer_format == "float32" else AUDIBLE * 32768
        self._held = b""  # the start of a sample that a packet split
        self._samples = 0
        self.audio: list[np.ndarray] | None = [] if keep_audio else None

    def take(self, response: wire.Response, now: float) -> bool:
        """Whether the response was progress: audio, or the first text."""
        had_text = self._record.answer is not None
        if data := response.audio_content:
            self._audio(data, now)
        elif response.HasField("metadata"):
            self._text(response.metadata)
        return bool(data) or (not had_text and self._record.answer is not None)

    def _text(self, meta: wire.Meta) -> None:
        record = self._record
        record.timings_ms.update((key, ms) for key, ms in meta.component_timing.items() if math.isfinite(ms))
        has_words = meta.squad_question or meta.squad_answer or meta.asr_transcription
        # An empty message before the audio is a server that heard nothing. After it, it is one that has no timings.
        if has_words or not (meta.component_timing or record.packets or record.answer is not None):
            record.transcript, record.answer = meta.asr_transcription or meta.squad_question, meta.squad_answer

    def _audio(self, data: bytes, now: float) -> None:
        if self._held:
            data = self._held + data
        count = len(data) // self._type.itemsize
        self._held = data[count * self._type.itemsize :]
        if not count:
            return
        samples = np.frombuffer(data, self._type, count)
        peak = max(float(samples.max()), -float(samples.min()))
        self._check(data, peak)
        if self._record.audible_after_s is None and peak > self._threshold:
            first = int(((samples > self._threshold) | (samples < -self._threshold)).argmax())
            self._record.audible_after_s = (self._samples + first) / wire.ANSWER_RATE_HZ
        if self.audio is not None:
            self.audio.append(samples)
        self._samples += count
        self._record.packets.append((now, count / wire.ANSWER_RATE_HZ))
        if self._samples > MAX_ANSWER_S * wire.ANSWER_RATE_HZ:
            raise Problem(f"the answer is longer than the limit of {MAX_ANSWER_S} s")

    def _check(self, data: bytes, peak: float) -> None:
        if self._type.kind == "f":
            if not peak <= FAR_OUTSIDE:
                raise WrongFormat(
                    "The answer's samples are not finite or far outside ±1. If the server sends 16-bit audio, "
                    "set answer_format=int16."
                )
        elif len(data) >= 4096:
            # Read as floats, a 16-bit sample just below zero is huge or NaN, and sound crosses zero all the time.
            floats = np.frombuffer(data, "<f4", len(data) // 4)
            if AUDIBLE < floats.max() <= 1 and -1 <= floats.min() < -AUDIBLE:
                raise WrongFormat("The answer's samples are floats, not 16-bit. Set answer_format=float32.")
