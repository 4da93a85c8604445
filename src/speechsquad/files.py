"""Files that are whole or absent, and the cache of things that are built once."""

import glob
import hashlib
import json
import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from speechsquad.errors import Problem

MAX_TEXT_BYTES = 500_000_000  # SQuAD's training set has 42 MB


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise Problem(f"{path} is larger than the limit of {MAX_TEXT_BYTES // 10**6} MB")
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Problem(f"{path}, line {line}: the text is not UTF-8; save the file as UTF-8") from error


def write_whole(path: Path, content: bytes | Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # a full disk would name no file
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write_whole(path, json.dumps(value, indent=1, allow_nan=False).encode() + b"\n")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def source_files(target: str) -> list[Path]:
    """The files of the package that holds a user's own engine or codec."""
    package = target.partition(".")[0]
    if package == __package__ or not package.isidentifier() or not (spec := find_spec(package)):
        return []
    inside = [path for folder in spec.submodule_search_locations or () for path in Path(folder).rglob("*.py")]
    return sorted(inside) or [Path(spec.origin or "")] * spec.has_location


def cache_folder() -> Path:
    return Path(os.environ.get("SPEECHSQUAD_CACHE") or platformdirs.user_cache_path("speechsquad")).absolute()


def built_once(folder: Path, build: Callable[[Path], object]) -> Path:
    """Have `build` fill a scratch folder that then becomes `folder`, unless this or another process has done so."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_name(f".{folder.name}.lock"))
        try:
            held = lock.acquire(timeout=2)
        except Timeout:
            print(f"Waiting for another job to finish {folder}", file=sys.stderr, flush=True)
            held = lock.acquire()
        with held:
            if not folder.exists():
                for abandoned in folder.parent.glob(f".{glob.escape(folder.name)}.*.partial"):
                    shutil.rmtree(abandoned, ignore_errors=True)
                # Of a new name, since the child of a job that was killed may write for a moment more.
                (partial := folder.with_name(f".{folder.name}.{uuid.uuid4().hex}.partial")).mkdir()
                try:
                    build(partial)
                    partial.rename(folder)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    return folder


def download(url: str, sha256: str | None, to: Path, remedy: str) -> Path:
    """Fetch a file, and verify it where its digest is known. `remedy` tells the user how to do without the download."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, sha256 and f"sha256:{sha256}", to.name, to.parent, progressbar=True))
    except ValueError as error:
        raise Problem(f"{url} does not have the expected SHA-256, and was discarded. {remedy}") from error
    except OSError as error:
        raise Problem(f"Cannot download {url} ({type(error).__name__}). {remedy}") from error
