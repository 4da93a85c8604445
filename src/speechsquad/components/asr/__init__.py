"""Speech recognizers. A listener needs only `finish`; `feed` or `guess` lets it work while the user speaks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from speechsquad.audio import Samples
from speechsquad.components.asr.segments import is_steady
from speechsquad.components.work import Work


class Listener(Protocol):
    """Hears one question. All that is known of the question lives here, and is dropped with it."""

    def finish(self, samples: Samples) -> Work[str]:
        """The transcript. `samples` is all the audio that `feed` has not been given, and may be empty."""


class StreamingListener(Listener, Protocol):
    def feed(self, samples: Samples) -> Work[None]:
        """Take the next audio. Calls to `feed` and `finish` come in order and never overlap."""


class GuessingListener(Listener, Protocol):
    def guess(self, samples: Samples) -> Work[str]:
        """The transcript if the question ended here, given all its audio so far.

        It is called only while the cores are idle, and may be dropped at any step, whose end may overlap `finish`.
        """


class Recognizer(Protocol):
    rate_hz: int

    def listen(self, passage: str) -> Listener | StreamingListener | GuessingListener:
        """Begin a question. Return at once: slow work belongs in the listener."""


@dataclass(frozen=True)
class WholeQuestion:
    """The listener of an engine that does nothing until the question ends, and is never given silence."""

    transcribe: Callable[[Samples], Work[str]]
    rate_hz: int

    def finish(self, samples: Samples) -> Work[str]:
        return "" if is_steady(samples, self.rate_hz) else self.transcribe(samples)
