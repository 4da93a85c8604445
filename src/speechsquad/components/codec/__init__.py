"""Codecs, and the encoders that the probes compare them with. Clips pass one at a time, so none is ever padded."""

from typing import Any, Protocol

from numpy.typing import NDArray

from speechsquad.audio import Audio, Samples

Encoded = dict[str, NDArray[Any]]


class Codec(Protocol):
    """One that is only an encoder has no `decode`.

    One whose `encode` also decodes names that `step`. One that takes a clip at a time has a lock, `turn`.
    """

    version: str  # names the model and every setting that changes its output
    encoder_key: str | None  # the same for `encode` alone, whose results are cached under it; None if it is cheap
    frame_rate_hz: float

    def encode(self, audio: Audio) -> Encoded: ...

    def decode(self, encoded: Encoded) -> Audio: ...

    def latents(self, encoded: Encoded) -> Samples:
        """(frames, width)"""

    def bits(self, encoded: Encoded) -> int | None:
        """What would be transmitted, where that is known."""
