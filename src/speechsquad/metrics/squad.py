"""Exact match and F1, equal to the official SQuAD 2.0 script's."""

import re
import string
from collections import Counter
from collections.abc import Sequence

from speechsquad.metrics import Figures
from speechsquad.metrics.intervals import ratio_interval
from speechsquad.records import Outcome

# In a predictions file an empty text would score as a right "no answer". This one shares no word with any answer.
FAILED = "speechsquadfailedquestion"

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def prediction(outcome: Outcome) -> str:
    return FAILED if outcome.error or outcome.answer is None else outcome.answer


def exact_and_f1(answer: str, gold: Sequence[str]) -> tuple[float, float]:
    """Each from 0 to 1, against the best of the right answers."""
    said = _words(answer)
    rights = [words for words in map(_words, gold) if words]
    if not rights:
        return float(not said), float(not said)
    overlaps = (2 * (Counter(said) & Counter(right)).total() / (len(said) + len(right)) for right in rights)
    return float(said in rights), max(overlaps)


def squad_figures(outcomes: Sequence[Outcome]) -> Figures:
    """For distinct questions."""
    scored = [(outcome, exact_and_f1(prediction(outcome), outcome.gold)) for outcome in outcomes]
    figures: Figures = {}
    for prefix, kinds in (("", (True, False)), ("has_answer_", (True,)), ("no_answer_", (False,))):
        if not (part := [(outcome.passage, *scores) for outcome, scores in scored if bool(outcome.gold) in kinds]):
            continue
        passages, exact, f1 = map(list, zip(*part, strict=True))
        figures[f"{prefix or 'distinct_'}questions"] = len(part)
        for name, values in ((f"{prefix}exact", exact), (f"{prefix}f1", f1)):
            figures[name] = 100 * sum(values) / len(values)
            figures |= ratio_interval(name, values, [1] * len(values), passages)
    return figures


def _words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()
