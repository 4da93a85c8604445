"""NVIDIA's manifest of question audio: a JSON object on each line, with `id` and `audio_filepath`."""

import json
import os
import unicodedata
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from speechsquad.audio import Audio
from speechsquad.audiofiles import read_audio
from speechsquad.config import Data
from speechsquad.data import jsonfiles
from speechsquad.data.squad import Row
from speechsquad.errors import Problem
from speechsquad.files import read_text, write_whole


@dataclass(frozen=True)
class Recording:
    path: Path
    voice: str | None = None  # set where the audio was synthesized
    where: str = ""  # the manifest's line, for messages
    known: dict[str, Any] = field(default_factory=dict)  # of it as it was before noise or a codec, and of its bits

    def read(self) -> Audio:
        try:
            return read_audio(self.path)
        except Problem as error:
            raise Problem(f"{self.where}: {error}".removeprefix(": ")) from error


class _Line(Row):
    id: str
    audio_filepath: str
    voice: str | None = None


_LINE = TypeAdapter(_Line)


def manifest_of(data: Data) -> Path | None:
    """A file of questions that names their recordings is its own manifest."""
    return data.manifest or (data.path if data.path and '"audio_filepath"' in read_text(data.path) else None)


def read_manifest(path: Path, known_ids: Container[str] | None = None) -> dict[str, Recording]:
    found: dict[str, Recording] = {}
    for where, value in jsonfiles.rows(path):
        line = jsonfiles.checked(_LINE, value, where)
        if known_ids is not None and line.id not in known_ids:
            raise Problem(f"{where}: the id {line.id!r} is not among the questions; is data.path the right file?")
        if line.id in found:
            raise Problem(f"{where}: the id {line.id!r} is repeated; it first stands at {found[line.id].where}")
        found[line.id] = Recording(located(line.audio_filepath, where, path.parent), line.voice, where)
    if not found:
        raise Problem(f"{path} lists no recordings")
    return found


def located(typed: str, where: str, *folders: Path) -> Path:
    """The file that a list names. Windows writes backslashes, and macOS writes é as two characters."""
    typed = typed.replace("\\", "/")
    names = typed, unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed)
    # Unlike pathlib's, these two never raise: not for an unknown ~user, nor for too long a name.
    places = [folder / os.path.expanduser(name) for folder in folders for name in names]  # noqa: PTH111
    if not (path := next(filter(os.path.isfile, places), None)):
        raise Problem(f"{where}: there is no file {places[0]} (a relative path starts at the folder of that list)")
    return path


def write_manifest(path: Path, recordings: Mapping[str, Recording]) -> None:
    lines = (
        {"id": id, "audio_filepath": str(recording.path.relative_to(path.parent)), "voice": recording.voice}
        for id, recording in recordings.items()
    )
    write_whole(path, "".join(json.dumps(line) + "\n" for line in lines).encode())
