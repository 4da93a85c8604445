"""A run's answers: as files for the official SQuAD script, and scored on the questions that runs share."""

from collections.abc import Sequence
from pathlib import Path

from speechsquad.data.squad import Question, squad_json
from speechsquad.files import write_json
from speechsquad.metrics import Figures
from speechsquad.metrics.benchmark import first_of_each, measured_in_order
from speechsquad.metrics.squad import prediction, squad_figures
from speechsquad.metrics.wer import wer_figures
from speechsquad.records import RECORDS, Outcome, read_records
from speechsquad.results.folders import PREDICTIONS, SUBSET, Run


def write_predictions(folder: Path, outcomes: Sequence[Outcome], questions: Sequence[Question]) -> None:
    predictions = {outcome.id: prediction(outcome) for outcome in first_of_each(outcomes)}
    write_json(folder / PREDICTIONS, predictions)
    write_json(folder / SUBSET, squad_json(question for question in questions if question.id in predictions))


def shared_figures(runs: Sequence[Run]) -> dict[str, Figures]:
    """By run id. Points ask different numbers of questions, and that must not pass for a change in accuracy."""
    asked = {
        run.id: first_of_each(measured_in_order(read_records(run.folder / RECORDS, Outcome)))
        for run in runs
        if "f1" in run.summary() and (run.folder / RECORDS).exists()
    }
    keys = [{(outcome.id, outcome.question, outcome.passage) for outcome in outcomes} for outcomes in asked.values()]
    if not keys or not (common := set.intersection(*keys)):
        return {}
    shared = {}
    for run_id, outcomes in asked.items():
        chosen = [outcome for outcome in outcomes if (outcome.id, outcome.question, outcome.passage) in common]
        shared[run_id] = {f"shared_{k}": v for k, v in (squad_figures(chosen) | wer_figures(chosen)).items()}
    return shared
