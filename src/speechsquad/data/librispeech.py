"""A folder in LibriSpeech's layout: `*.trans.txt` files, each beside the audio that it transcribes."""

import os
from dataclasses import dataclass
from pathlib import Path

from speechsquad.errors import Problem
from speechsquad.files import read_text


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    text: str
    path: Path


def read_librispeech(folder: Path) -> list[Utterance]:
    found: dict[str, Utterance] = {}
    for listing in sorted(folder.rglob("[!.]*.trans.txt")):
        for number, line in enumerate(read_text(listing).split("\n"), 1):
            if not line.strip():
                continue
            id, *words = line.split()
            where = f"{listing}, line {number}"
            candidates = (listing.parent / f"{id}.{kind}" for kind in ("flac", "wav"))
            if "/" in id or not (path := next(filter(os.path.isfile, candidates), None)):
                raise Problem(f"{where}: there is no audio file {id}.flac beside it")
            if id in found or not words:
                raise Problem(f"{where}: {id} is repeated, or has no text")
            found[id] = Utterance(id, id.split("-")[0], " ".join(words), path)
    if not found:
        raise Problem(f"{folder} is not a LibriSpeech folder: no *.trans.txt file below it lists an utterance")
    return list(found.values())
