"""Listeners' ratings, as our page saves them or as Mechanical Turk's batch results."""

import json
import re
from collections.abc import Container, Iterator
from pathlib import Path, PurePath

from speechsquad.data.csvfiles import Row, read_table
from speechsquad.errors import Problem

Given = tuple[str, str, int]  # the rater, the clip and the score


def read_ratings(path: Path, clips: Container[str]) -> Iterator[Given]:
    for where, row in read_table(path):
        if {"rater", "clip", "rating"} <= row.keys():
            rater, pairs = row["rater"], [(row["clip"], row["rating"])]
        elif {"workerid", "input.clip_1"} <= row.keys():
            rater, pairs = row["workerid"], [] if row.get("assignmentstatus") == "Rejected" else _answers(row, where)
        else:
            raise Problem(f"{path} has neither the columns rater, clip and rating, nor WorkerId and Input.clip_1")
        for clip, score in pairs:
            if (name := PurePath(clip).stem) not in clips:
                raise Problem(f"{where}: {clip!r} is no clip of this test; is task.folder the right folder?")
            if not rater:
                raise Problem(f"{where}: the rating has no rater")
            if not re.fullmatch(r"[1-5]([.,]0+)?", score):
                raise Problem(f"{where}: a rating needs a score from 1 to 5, not {score!r}")
            yield rater, name, int(score[0])


def _answers(row: Row, where: str) -> list[tuple[str, str]]:
    """Mechanical Turk gives each answer a column, or puts them all in one as JSON."""
    answers = {name.removeprefix("answer."): value for name, value in row.items() if name.startswith("answer.")}
    try:
        answers |= json.loads(row.get("answer.taskanswers") or "[{}]")[0]
    except (ValueError, LookupError, TypeError) as error:
        raise Problem(f"{where}: Answer.taskAnswers is not as Mechanical Turk writes it") from error
    numbers = (name.removeprefix("input.clip_") for name in row if name.startswith("input.clip_"))
    return [(row[f"input.clip_{number}"], str(answers.get(f"rating_{number}", ""))) for number in numbers]
