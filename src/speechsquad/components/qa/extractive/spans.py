"""From a reader's start and end logits to the best span."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray


@dataclass(frozen=True)
class Span:
    first: int
    last: int  # inclusive
    score: float


def best_span(start: NDArray[np.float32], end: NDArray[np.float32], max_tokens: int) -> Span:
    ends = sliding_window_view(np.pad(end, (0, max_tokens - 1), constant_values=-np.inf), max_tokens)
    scores = start[:, None] + ends  # (first token, length - 1)
    first, extra = divmod(int(scores.argmax()), max_tokens)
    return Span(first, first + extra, float(scores[first, extra]))
