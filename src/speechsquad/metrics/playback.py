"""Plays an answer on paper. A packet is the time at which it came and its length, both in seconds."""

from collections.abc import Iterator, Sequence

Packets = Sequence[tuple[float, float]]


def has_gap(packets: Packets) -> bool:
    """Whether a packet came after all before it had been played."""
    ends = [start + length for start, length in _played(packets)]
    return any(arrival > end for (arrival, _), end in zip(packets[1:], ends, strict=False))


def moment_of(packets: Packets, position_s: float) -> float:
    """When the sample that lies `position_s` into the audio is played."""
    for start, length in _played(packets):
        if position_s < length - 1e-9:
            return start + position_s
        position_s -= length
    raise ValueError("the position lies beyond the audio")


def _played(packets: Packets) -> Iterator[tuple[float, float]]:
    end = float("-inf")
    for arrival, length in packets:
        start = max(arrival, end)
        yield start, length
        end = start + length
