"""CSV files as spreadsheets save them, and as they can safely open them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from speechsquad.errors import Problem
from speechsquad.files import read_text, write_whole

Row = dict[str, str]  # by the column's name, in lower case


def read_table(path: Path) -> list[tuple[str, Row]]:
    """Each row that is not blank, after the words that say where it stands."""
    text = read_text(path)
    preamble = re.match(r"(?i)\s*(sep=.\n)?[\s,;]*?^(?=.*\w)", text, re.MULTILINE)
    if not preamble:
        raise Problem(f"{path} is empty")
    body, skipped = text[preamble.end() :], preamble[0].count("\n")
    delimiter = max(",;\t", key=re.sub(r'"[^"]*"', "", body.partition("\n")[0]).count)
    reader = csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        names = [name.strip().lower() for name in next(reader)]
        if repeated := [name for name in names if name and names.count(name) > 1]:
            raise Problem(f"{path} has two columns named {repeated[0]!r}")
        for cells in reader:
            where, cells = f"{path}, line {skipped + reader.line_num}", [cell.strip() for cell in cells]
            if any(cells[len(names) :]):
                raise Problem(f"{where} has more cells than the header; put quotes around a text with a {delimiter!r}")
            if any(cells):
                rows.append((where, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))))
    except csv.Error as error:
        raise Problem(f"{path}, line {skipped + reader.line_num}: {error}") from error
    if not rows:
        raise Problem(f"{path} has no rows below its header")
    return rows


def check_spelling(names: Iterable[str], whose: str) -> None:
    """Two spellings of one name would count as two classes, speakers or raters."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        plain = re.sub(r"[.,]0*$", "", unicodedata.normalize("NFKC", name).casefold())
        if (other := spellings.setdefault(plain, name)) != name:
            raise Problem(f"{whose} {other!r} and {name!r}; spell them alike, or apart")


def table_text(names: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A text that a spreadsheet would take for a formula gets an apostrophe in front."""
    csv.writer(text := io.StringIO()).writerows([*map(_inert, row)] for row in (names, *rows))
    return text.getvalue()


def write_table(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_whole(path, table_text(names, rows).encode("utf-8-sig", errors="replace"))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell
