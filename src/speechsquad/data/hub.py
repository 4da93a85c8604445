"""A data set in the Hugging Face format, unpacked once into the cache as audio files and their rows."""

import hashlib
import json
from pathlib import Path, PurePath
from typing import Any

from tqdm import tqdm

from speechsquad.data.csvfiles import Row
from speechsquad.errors import Problem, cause, extra
from speechsquad.files import built_once, cache_folder, digest

ROWS = "rows.jsonl"


def hub_rows(source: str | Path, split: str) -> list[tuple[Path, Row]]:
    """`source` is its name, or the folder of a copy. Each file keeps its name, in a folder named for its content."""
    files = sorted(source.rglob("*.parquet")) if isinstance(source, Path) else []
    key = digest(source, split, [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
    folder = built_once(
        cache_folder() / "corpora" / f"{PurePath(source).name}-{key}", lambda new: _unpack(source, split, new)
    )
    return [(folder / file, row) for file, row in map(json.loads, (folder / ROWS).read_bytes().splitlines())]


def _unpack(source: str | Path, split: str, folder: Path) -> None:
    """Streamed, or the library would fetch every other split as well."""
    datasets = extra("datasets", "hub")
    try:
        rows = datasets.load_dataset(str(source), split=split, streaming=True)
        rows = rows.cast_column("audio", datasets.Audio(decode=False))
        with (folder / ROWS).open("w") as listing:
            for row in tqdm(rows, f"Fetching {source}", leave=False):
                if file := _saved(row["audio"], folder):
                    cells = {name.lower(): str(cell) for name, cell in row.items() if isinstance(cell, str | int)}
                    print(json.dumps([file, cells]), file=listing)
    except Exception as error:  # the library's errors have no common base
        remedy = "If you have a copy, give it as corpus.path=DIR."
        raise Problem(f"Cannot read {split} of {source} ({cause(error).splitlines()[0]}). {remedy}") from error


def _saved(audio: dict[str, Any], folder: Path) -> str | None:
    """None for a repeat: a set of questions lists each clip several times."""
    import fsspec

    if (data := audio["bytes"]) is None:
        with fsspec.open(audio["path"]) as file:
            data = file.read()
    name = PurePath((audio["path"] or "").replace("\\", "/")).name.strip(".") or "audio"
    path = folder / hashlib.sha256(data).hexdigest()[:16] / name
    if path.exists():
        return None
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return str(path.relative_to(folder))
