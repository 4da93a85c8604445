"""From a model's name, or a user's folder, to its files in the form that an engine runs."""

import json
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from speechsquad.errors import Problem, cause
from speechsquad.files import built_once, cache_folder, digest, write_json
from speechsquad.processes import child

TRANSFORMERS_FILES = ("*.json", "*.model", "merges.txt", "vocab.txt", "model*.safetensors")
OLDER_WEIGHTS = "pytorch_model*.bin"


@dataclass(frozen=True)
class Model:
    folder: Path
    version: str  # the name and hub commit, or the path and a digest of its files' sizes and times


def precision_on(device: str, asked: str | None) -> str:
    """For our own recognizer and reader, whose int8 graphs are made for the CPU."""
    if asked == "int8" and device != "cpu":
        raise Problem(f"On {device} the precision must be float16, bfloat16 or float32")
    return asked or ("int8" if device == "cpu" else "float16")


def local(folder: Path, files: tuple[str, ...]) -> Model:
    paths = (path for pattern in (*files, OLDER_WEIGHTS) for path in folder.absolute().glob(pattern))
    stats = sorted((str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths)
    return Model(folder, f"{folder.absolute()}@{digest(stats)}")


def fetch(name: str, files: tuple[str, ...] = TRANSFORMERS_FILES) -> Model:
    """A folder as it is, or else those files of a Hugging Face repository."""
    if (folder := Path(name).expanduser()).is_dir():
        return local(folder, files)
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, allow_patterns=list(files)))
        if files == TRANSFORMERS_FILES and not any(folder.glob("*.safetensors")):
            snapshot_download(name, allow_patterns=OLDER_WEIGHTS, revision=folder.name)
    except Exception as error:  # the hub's errors have no common base
        reason = cause(error).splitlines()[0]
        raise Problem(f"{name} is no folder, and cannot be fetched from huggingface.co ({reason})") from error
    return Model(folder, f"{name}@{folder.name}")


def converted(name: str, converter: str, *arguments: str, files: tuple[str, ...] = TRANSFORMERS_FILES) -> Model:
    """The cached result of `python -m CONVERTER SOURCE DESTINATION ARGUMENTS`.

    A process of its own keeps torch and the full-size weights out of the service's memory. Once converted, a hub
    model needs no network. A change to the converter's code, or to a user's folder, converts again.
    """

    def convert(destination: Path) -> None:
        source = fetch(name, files)
        print(f"Converting {name} (once)", file=sys.stderr, flush=True)
        told = json.dumps([converter, str(source.folder), str(destination), *arguments])
        with child("speechsquad.components.converting", told, stderr=subprocess.PIPE) as process:
            assert process.stderr
            output, status = process.stderr.read().decode(errors="replace"), process.wait()
        if status:
            reason = output.strip().rpartition("\n")[2] if status > 0 else f"signal {-status} ended the converter"
            raise Problem(f"Cannot convert {name}: {reason}") from RuntimeError(output)  # for error.txt
        write_json(destination / "version.json", source.version)

    identity = local(path, files).version if (path := Path(name).expanduser()).is_dir() else name
    key = digest(identity, arguments, _source(converter), _source("speechsquad.components.graph"))
    folder = built_once(cache_folder() / "converted" / f"{path.name}-{key}", convert)
    return Model(folder, json.loads((folder / "version.json").read_bytes()))


def _source(module: str) -> str:
    spec = find_spec(module)
    assert spec and spec.origin
    return Path(spec.origin).read_text(encoding="utf-8")
