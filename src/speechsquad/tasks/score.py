"""Exact match and F1 of a predictions file."""

from typing import Literal

from speechsquad.config import Config, UserPath
from speechsquad.data.squad import read_predictions
from speechsquad.errors import Problem
from speechsquad.files import digest
from speechsquad.metrics import Figures
from speechsquad.metrics.squad import squad_figures
from speechsquad.records import RECORDS, Outcome, write_records
from speechsquad.results.folders import Run
from speechsquad.tasks.parts.questions import DATA_SETTINGS, read_data


def score(config: Config, run: Run, predictions: UserPath, missing: Literal["refuse", "skip", "zero"]) -> Figures:
    answers = read_predictions(predictions)
    label, questions = read_data(config.data)
    absent = [question.id for question in questions if question.id not in answers]
    if len(absent) == len(questions):
        raise Problem(f"No id in {predictions} is a question of the data ({label}); set data=squad or data.path")
    if absent and missing == "refuse":
        raise Problem(
            f"{predictions} has no answer for {len(absent)} of {len(questions)} questions, such as {absent[0]!r}. "
            "Set task.missing=skip to score the others, or task.missing=zero to count these as wrong."
        )
    run.depends_on(*DATA_SETTINGS)
    outcomes = [
        Outcome(id=q.id, number=n, passage=digest(q.passage), question=q.text, gold=q.answers, answer=answers.get(q.id))
        for n, q in enumerate(questions)
        if q.id in answers or missing == "zero"
    ]
    write_records(run.folder / RECORDS, outcomes)
    counts: Figures = {"data": label, "questions": len(outcomes), "missing": len(absent)}
    return counts | squad_figures(outcomes)
