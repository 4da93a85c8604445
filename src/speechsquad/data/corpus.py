"""A corpus's clips, with what is known of each: from a folder, LibriSpeech's layout, a labels CSV or the hub."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from speechsquad.config import Corpus
from speechsquad.data.csvfiles import Row, read_table
from speechsquad.data.hub import hub_rows
from speechsquad.data.librispeech import read_librispeech
from speechsquad.data.manifest import located
from speechsquad.errors import Problem
from speechsquad.files import digest

SAMPLE = Path(__file__).with_name("clips")
AUDIO_SUFFIXES = {f".{kind}" for kind in "wav flac mp3 ogg oga opus m4a aac aif aiff au caf wma webm sph".split()}  # noqa: SIM905
USUAL_COLUMNS = {
    "file": ("path", "file", "filename", "audio_path", "audio_filepath", "wavpath"),
    "label": ("label", "category"),
    "fold": ("fold",),
    "group": ("group", "speaker", "speaker_id", "instrument"),
    "text": ("text", "transcript"),
}
Listed = tuple[str, str, Path, Row]  # where it is listed, its id, its file and its row


@dataclass(frozen=True)
class Clip:
    id: str
    path: Path
    group: str | None = None  # a speaker, an instrument, a recording: clips of one are alike
    label: str | None = None
    fold: str | None = None
    text: str | None = None


def read_corpus(corpus: Corpus, seed: int, needs: Sequence[str] = (), split: str | None = None) -> list[Clip]:
    """The first `corpus.clips` in the seed's order. Every one has the fields that the task `needs`."""
    listed = list(_listed(corpus, split or corpus.split))
    if not listed:
        raise Problem(f"There is no audio in {corpus.path or corpus.hub}")
    names = listed[0][3]
    # A preset also names columns that this task can do without, and that a copy may lack.
    strict = [field for field in USUAL_COLUMNS if field in needs or not corpus.hub]
    columns = {f: _column(corpus, f, names, f in strict) for f in ("group", "label", "fold", "text")}
    if columns["group"] == columns["label"]:
        columns["group"] = None
    clips = []
    for where, id, path, row in listed:
        known = {field: " ".join(row.get(column, "").split()) or None for field, column in columns.items() if column}
        for named, pattern in corpus.from_name.items():
            if not known.get(named) and (match := re.match(pattern, path.name)):
                known[named] = match[1]
        for field in needs:
            if not known.get(field) and (field != "group" or columns[field] or field in corpus.from_name):
                listing = f"; the columns are {', '.join(names)}, and corpus.{field} names one" * bool(names)
                raise Problem(f"{where}: this task needs a {field} for the clip{listing * (not columns[field])}")
        clips.append(Clip(id, path, **known))
    return sorted(clips, key=lambda clip: digest(seed, clip.id))[: corpus.clips]


def listed_files(corpus: Corpus) -> list[Path]:
    """Of a local copy, in all its splits: the audio, and the files that say what it is."""
    assert corpus.path
    lists = [path for path in corpus.path.rglob("*") if path.suffix in (".csv", ".txt", ".parquet")]
    return (
        lists
        if any(path.suffix == ".parquet" for path in lists)
        else [*lists, *(row[2] for row in _listed(corpus, None))]
    )


def corpus_label(corpus: Corpus) -> str:
    if corpus.name == "sample":
        return "built-in sample, synthesized"
    source = corpus.path.name if corpus.path else corpus.hub
    return f"{corpus.name} ({' '.join(filter(None, (source, corpus.split)))})"


def _listed(corpus: Corpus, split: str | None) -> Iterator[Listed]:
    if corpus.name == "sample" and corpus.path:
        raise Problem("Say what corpus.path holds: corpus=folder, labels, librispeech or one of the presets")
    root = SAMPLE if corpus.name == "sample" else corpus.path
    if root and not root.exists():
        raise Problem(f"corpus.path: there is no {root}")
    if root and corpus.table and (root.is_file() or (root / corpus.table).exists() or not corpus.hub):
        return _tabled(corpus, root if root.is_file() else root / corpus.table, root, split)
    if corpus.hub and (not root or any(root.rglob("*.parquet"))):
        rows = hub_rows(root or corpus.hub, corpus.hub_splits.get(split or "", split or corpus.hub_split))
        return ((path.name, f"{path.parent.name[:6]}/{path.name}", path, row) for path, row in rows)
    if not root:
        raise Problem("corpus.path must be set")
    if split and not (root := next((f for f in (root / split, root / "LibriSpeech" / split) if f.is_dir()), None)):
        raise Problem(f"{corpus.path} has no folder for the split {split!r}")
    if corpus.transcripts:
        return ((u.id, u.id, u.path, {"speaker_id": u.speaker, "text": u.text}) for u in read_librispeech(root))
    return ((str(path), path.relative_to(root).as_posix(), path, {}) for path in audio_files(root))


def audio_files(root: Path) -> Iterator[Path]:
    """Links to folders are followed, each folder once. Hidden files, such as macOS's `._` companions, are left out."""
    seen = set()
    for folder, below, names in os.walk(root, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            below.clear()
            continue
        seen.add(real)
        below[:] = sorted(name for name in below if not name.startswith("."))
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES)


def _tabled(corpus: Corpus, table: Path, root: Path, split: str | None) -> Iterator[Listed]:
    rows = read_table(table)
    if not (column := _column(corpus, "file", rows[0][1], strict=True)):
        raise Problem(f"{table} has the columns {', '.join(rows[0][1])}; say which names the audio with corpus.file")
    if split and not (rows := [(where, row) for where, row in rows if row.get("split") == split]):
        raise Problem(f"No row of {table} has {split!r} in a column named split")
    home = table.parent.parent if root.is_file() and table.parent.name == "meta" else root
    seen: dict[Path, str] = {}
    for where, row in rows:
        path = located(row[column], where, table.parent, home, home / "wav", home / "audio")
        if (first := seen.setdefault(path, where)) != where:
            raise Problem(f"{where}: {row[column]} is repeated; it first stands at {first}")
        yield where, Path(os.path.relpath(path, table.parent)).as_posix(), path, row


def _column(corpus: Corpus, field: str, names: Row, strict: bool) -> str | None:
    if (chosen := getattr(corpus, field)) and names and strict and chosen.lower() not in names:
        raise Problem(f"corpus.{field}={chosen}: the columns are {', '.join(names)}")
    return next((name for name in ([chosen.lower()] if chosen else USUAL_COLUMNS[field]) if name in names), None)
