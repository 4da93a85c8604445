"""SQuAD files: 1.1 or 2.0, nested as published or flat as on the Hugging Face hub; and predictions for them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from speechsquad.data import jsonfiles
from speechsquad.errors import Problem
from speechsquad.files import digest

SAMPLE = Path(__file__).with_name("sample.json")


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    passage: str
    answers: tuple[str, ...]  # none where the passage holds no answer
    title: str = ""


class Row(BaseModel):
    """A JSON object of a user's. A number serves where text is expected, as an id or a year often is one."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Answer(Row):
    text: str


class _Qa(Row):
    id: str
    question: str
    answers: list[_Answer]


class _Paragraph(Row):
    context: str
    qas: list[_Qa]


class _Article(Row):
    title: str = ""
    paragraphs: list[_Paragraph]


class _FlatAnswers(Row):
    text: list[str]


class _Flat(Row):
    id: str
    title: str = ""
    context: str
    question: str
    answers: _FlatAnswers


class _Prediction(Row):
    id: str
    prediction_text: str


_ARTICLES, _FLAT, _PREDICTION = TypeAdapter(list[_Article]), TypeAdapter(_Flat), TypeAdapter(_Prediction)
_ANSWERS_BY_ID = TypeAdapter(dict[str, str], config=Row.model_config)


def read_squad(path: Path) -> list[Question]:
    found: dict[str, Question] = {}
    for where, value in jsonfiles.rows(path):
        for question in _questions(value, where):
            if found.setdefault(question.id, question) is not question:
                raise Problem(f"{where}: the id {question.id!r} is repeated")
            if not question.text.strip() or not question.passage.strip():
                raise Problem(f"{where}: {question.id!r} has an empty question or passage")
    if not found:
        raise Problem(f"{path} holds no questions")
    return list(found.values())


def _questions(value: Any, where: str) -> Iterator[Question]:
    if isinstance(value, dict) and "data" in value:
        for article in jsonfiles.checked(_ARTICLES, value["data"], f"{where}: data"):
            for paragraph in article.paragraphs:
                for qa in paragraph.qas:
                    answers = tuple(answer.text for answer in qa.answers)
                    yield Question(qa.id, qa.question, paragraph.context, answers, article.title)
    else:
        row = jsonfiles.checked(_FLAT, value, f"{where}: neither a SQuAD file with 'data' nor a flat question")
        yield Question(row.id, row.question, row.context, tuple(row.answers.text), row.title)


def squad_json(questions: Iterable[Question]) -> dict[str, Any]:
    """The published layout. A span's start is given as its first occurrence; scoring does not read it."""
    articles: dict[str, dict[str, list[Any]]] = {}
    for question in questions:
        answers = [{"text": text, "answer_start": question.passage.find(text)} for text in question.answers]
        qa = {"id": question.id, "question": question.text, "answers": answers, "is_impossible": not answers}
        articles.setdefault(question.title, {}).setdefault(question.passage, []).append(qa)
    data = [
        {"title": title, "paragraphs": [{"context": passage, "qas": qas} for passage, qas in paragraphs.items()]}
        for title, paragraphs in articles.items()
    ]
    return {"version": "v2.0", "data": data}


def read_predictions(path: Path) -> dict[str, str]:
    """One object from id to answer, as the official script takes, or rows of `id` and `prediction_text`."""
    found: dict[str, str] = {}
    for where, value in jsonfiles.rows(path):
        if isinstance(value, dict) and "id" in value:
            row = jsonfiles.checked(_PREDICTION, value, where)
            value = {row.id: row.prediction_text}
        for id, answer in jsonfiles.checked(_ANSWERS_BY_ID, value, where).items():
            if found.setdefault(id, answer) != answer:
                raise Problem(f"{where}: {id!r} has two different answers")
    return found


def in_seeded_order(questions: Iterable[Question], seed: int) -> list[Question]:
    """An order that depends on the seed and the ids alone: not on the file's order, nor on a library's version."""
    return sorted(questions, key=lambda question: digest(seed, question.id))
