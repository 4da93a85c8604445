"""Readers: they find a question's answer in a passage."""

from dataclasses import dataclass
from typing import Protocol

from speechsquad.components.work import Work


@dataclass(frozen=True)
class Answer:
    text: str  # empty where the passage holds no answer
    confidence: float = 0.0  # from 0 to 1


class Reader(Protocol):
    def read(self, question: str, passage: str) -> Work[Answer]: ...
