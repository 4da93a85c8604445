"""Word error rate, after Whisper's English normalizer."""

from collections.abc import Sequence

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

from speechsquad.metrics import Figures
from speechsquad.metrics.intervals import ratio_interval
from speechsquad.records import Outcome


def wer_figures(outcomes: Sequence[Outcome]) -> Figures:
    """Over the questions that did not fail. Absent where no transcript came at all."""
    heard = [outcome for outcome in outcomes if not outcome.error and outcome.transcript is not None]
    if not any(outcome.transcript for outcome in heard):
        return {}
    normalize, errors, words = EnglishTextNormalizer(), [], []
    for outcome in heard:
        counts = jiwer.process_words(normalize(outcome.question), normalize(outcome.transcript))
        errors.append(counts.substitutions + counts.deletions + counts.insertions)
        words.append(counts.hits + counts.substitutions + counts.deletions)
    if not sum(words):
        return {}
    passages = [outcome.passage for outcome in heard]
    return {"wer": 100 * sum(errors) / sum(words)} | ratio_interval("wer", errors, words, passages)
