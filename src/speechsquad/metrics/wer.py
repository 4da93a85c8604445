"""Word error rate, after Whisper's English normalizer."""

from collections.abc import Sequence
from functools import lru_cache

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

from speechsquad.metrics import Figures
from speechsquad.metrics.intervals import ratio_interval
from speechsquad.records import Outcome

_normalize = EnglishTextNormalizer()


@lru_cache(maxsize=50_000)  # the points of a sweep hear much the same
def word_errors(said: str, heard: str) -> tuple[int, int]:
    """The edits between them, and the words that were said."""
    counts = jiwer.process_words(_normalize(said), _normalize(heard))
    edits = counts.substitutions + counts.deletions
    return edits + counts.insertions, edits + counts.hits


def wer_figures(outcomes: Sequence[Outcome]) -> Figures:
    """Over the questions that did not fail. Absent where no transcript came at all."""
    heard = [outcome for outcome in outcomes if not outcome.error and outcome.transcript is not None]
    if not any(outcome.transcript for outcome in heard):
        return {}
    errors, words = zip(*(word_errors(outcome.question, outcome.transcript or "") for outcome in heard), strict=True)
    if not sum(words):
        return {}
    passages = [outcome.passage for outcome in heard]
    return {"wer": 100 * sum(errors) / sum(words)} | ratio_interval("wer", errors, words, passages)
