"""Question audio in the form that is sent, in one file that all workers read."""

from collections.abc import Sequence
from typing import BinaryIO

from tqdm import tqdm

from speechsquad.audio import trailing_silence_s
from speechsquad.data.manifest import Recording
from speechsquad.data.squad import Question
from speechsquad.loadgen.plan import RATE_HZ, SpokenQuestion


class Tape:
    """Each recording is decoded once."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self._taped: dict[str, SpokenQuestion] = {}

    def add(self, questions: Sequence[Question], recordings: dict[str, Recording]) -> list[SpokenQuestion]:
        for q in tqdm(questions, "Reading audio", leave=False, delay=2):
            if q.id not in self._taped:
                audio = recordings[q.id].read().at(RATE_HZ)
                offset, size = self.file.tell(), self.file.write(audio.pcm16() or bytes(2))
                known = recordings[q.id].known
                silence_s = known["trailing_silence_s"] if known else trailing_silence_s(audio)
                self._taped[q.id] = SpokenQuestion(q.id, q.text, q.answers, q.passage, offset, size, silence_s)
        self.file.flush()
        return [self._taped[question.id] for question in questions]
