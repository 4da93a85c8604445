"""A run's answers to its distinct questions: as files for the official SQuAD script, and scored in common."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from speechsquad.data.manifest import Recording
from speechsquad.data.squad import Question, squad_json
from speechsquad.files import write_json, write_whole
from speechsquad.metrics import Figures
from speechsquad.metrics.squad import exact_and_f1, prediction, squad_figures
from speechsquad.metrics.wer import wer_figures, word_errors
from speechsquad.records import Comparison, Outcome
from speechsquad.results.folders import LOST, PREDICTIONS, SUBSET, Run

MOST_LOST = 12


def write_predictions(folder: Path, outcomes: Sequence[Outcome], questions: Sequence[Question]) -> None:
    predictions = {outcome.id: prediction(outcome) for outcome in outcomes}
    write_json(folder / PREDICTIONS, predictions)
    write_json(folder / SUBSET, squad_json(question for question in questions if question.id in predictions))


def keep_lost(folder: Path, outcomes: Sequence[Outcome], recordings: Mapping[str, Recording]) -> None:
    """The audio of the first questions that were misheard and answered wrongly, but rightly if they were also typed."""

    def is_lost(outcome: Outcome) -> bool:
        if outcome.error or outcome.transcript is None or exact_and_f1(prediction(outcome), outcome.gold)[1]:
            return False
        if isinstance(outcome, Comparison) and exact_and_f1(outcome.typed_answer or "", outcome.gold)[1] < 0.5:
            return False
        return word_errors(outcome.question, outcome.transcript)[0] > 0

    for outcome in islice(filter(is_lost, outcomes), MOST_LOST):
        write_whole(folder / LOST / f"{outcome.number}.wav", recordings[outcome.id].read().at(16_000).wav())


def shared_figures(runs: Sequence[Run]) -> dict[str, Figures]:
    """By run id. Points ask different numbers of questions, and that must not pass for a change in accuracy."""
    asked = {run.id: run.outcomes for run in runs if "f1" in run.summary() and run.outcomes}
    keys = [{(outcome.id, outcome.question, outcome.passage) for outcome in outcomes} for outcomes in asked.values()]
    if not keys or not (common := set.intersection(*keys)):
        return {}
    shared = {}
    for run_id, outcomes in asked.items():
        chosen = [outcome for outcome in outcomes if (outcome.id, outcome.question, outcome.passage) in common]
        shared[run_id] = {f"shared_{k}": v for k, v in (squad_figures(chosen) | wer_figures(chosen)).items()}
    return shared
