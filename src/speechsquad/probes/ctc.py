"""CodecBench's recognizer: a bidirectional LSTM on frozen latents, with CTC."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from speechsquad.audio import Samples

MIN_RATE_HZ = 50
BLANK = 0


@dataclass(frozen=True)
class Example:
    text: str
    frames: int  # after repeating
    load: Callable[[], Samples]  # those frames, from the disk

    @property
    def fits(self) -> bool:
        """CTC needs a frame for each character, and a blank between two that are the same."""
        return self.frames >= len(self.text) + sum(a == b for a, b in itertools.pairwise(self.text))


def repeated(latents: Samples, frame_rate_hz: float, seconds: float) -> Samples:
    """At 50 Hz or more, and without the frames that lie past the clip's end."""
    times = math.ceil(MIN_RATE_HZ / frame_rate_hz - 1e-9)
    return np.repeat(latents, times, axis=0)[: max(1, math.floor(seconds * frame_rate_hz * times + 1e-6))]


class Probe(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, units: int, layers: int, alphabet: str) -> None:
        super().__init__()
        self.alphabet, self._ids = alphabet, {letter: id for id, letter in enumerate(alphabet, 1)}
        sizes = [width, *[2 * units] * (layers - 1)]
        self.onward, self.back = (
            torch.nn.ModuleList(torch.nn.LSTM(size, units, batch_first=True) for size in sizes) for _ in range(2)
        )
        self.output = torch.nn.Linear(2 * units, len(alphabet) + 1)

    def forward(self, examples: Sequence[Example]) -> Any:
        """(clips, frames, symbols). Each clip is reversed within its own length, so no direction reads padding first.

        Packing would do the same, at a third of the speed on a CPU.
        """
        device = self.output.weight.device
        x = pad_sequence([torch.from_numpy(example.load()) for example in examples], batch_first=True).to(device)
        lengths, frames = (
            torch.tensor([[e.frames] for e in examples], device=device),
            torch.arange(x.shape[1]).to(device),
        )
        mirror = torch.where(frames < lengths, lengths - 1 - frames, frames)[..., None]
        for onward, back in zip(self.onward, self.back, strict=True):
            x = torch.cat([onward(x)[0], back(x.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)], 2)
        return self.output(x).log_softmax(2)

    def losses(self, examples: Sequence[Example], log_probabilities: Any) -> Any:
        """For each character. One that training never showed is left out. A GPU's gradient of CTC would vary by run."""
        targets = [[self._ids[letter] for letter in example.text if letter in self._ids] for example in examples]
        lengths = torch.tensor([*map(len, targets)])
        flat = torch.tensor([*itertools.chain(*targets)], dtype=torch.long)
        frames = torch.tensor([example.frames for example in examples])
        losses = functional.ctc_loss(log_probabilities.cpu().transpose(0, 1), flat, frames, lengths, BLANK, "none")
        return losses / lengths.clamp(min=1)

    def transcripts(self, examples: Sequence[Example], log_probabilities: Any) -> list[str]:
        paths = (row[: e.frames] for row, e in zip(log_probabilities.argmax(2).tolist(), examples, strict=True))
        return ["".join(self.alphabet[id - 1] for id, _ in itertools.groupby(path) if id != BLANK) for path in paths]
