"""Kaldi's streaming nnet3 decoder, through Vosk."""

import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

from speechsquad.audio import Audio, Samples
from speechsquad.components import models
from speechsquad.errors import Problem, extra
from speechsquad.files import built_once, cache_folder, download

RATE_HZ = 16_000  # Vosk converts it to the model's own


class Kaldi:
    rate_hz, device = RATE_HZ, "cpu"

    def __init__(self, name: str, url: str, sha256: str | None, model: str | None = None) -> None:
        self._vosk = extra("vosk", "kaldi")
        folder = Path(model).expanduser() if model else _downloaded(name, url, sha256)
        if not any((folder / place).is_file() for place in ("am/final.mdl", "final.mdl")):
            raise Problem(f"{folder} is not a Vosk model folder: it has no am/final.mdl")
        self.version = models.local(folder, ("**/*.*",)).version
        self._vosk.SetLogLevel(-1)
        try:
            self._model = self._vosk.Model(str(folder))
        except Exception as error:  # Vosk raises no narrower type, and prints the reason itself
            raise Problem(f"Vosk cannot load the model in {folder}: a file of it is missing or damaged") from error

    def listen(self, passage: str) -> "_Listener":
        return _Listener(self._vosk, self._model)


class _Listener:
    def __init__(self, vosk: Any, model: Any) -> None:
        self._vosk, self._model = vosk, model
        self._decoder: Any = None
        self._results: list[str] = []

    def feed(self, samples: Samples) -> None:
        self._decoder = self._decoder or self._vosk.KaldiRecognizer(self._model, RATE_HZ)
        # True at a pause, after which Vosk forgets what came before it.
        if self._decoder.AcceptWaveform(Audio(samples, RATE_HZ).pcm16()):
            self._results.append(self._decoder.Result())

    def finish(self, samples: Samples) -> str:
        self.feed(samples)
        texts = (json.loads(result)["text"] for result in (*self._results, self._decoder.FinalResult()))
        return " ".join(filter(None, texts))


def _downloaded(name: str, url: str, sha256: str | None) -> Path:
    folder = cache_folder() / "models" / name

    def unpack(scratch: Path) -> None:
        remedy = f"Get it from that address and unzip it into {folder.parent}, or give its folder as asr.model=DIR."
        archive = download(url, sha256, scratch / "download" / "model.zip", remedy)
        with zipfile.ZipFile(archive) as files:
            files.extractall(archive.parent)
        (top,) = (path for path in archive.parent.iterdir() if path.is_dir())
        for part in top.iterdir():
            part.rename(scratch / part.name)
        shutil.rmtree(archive.parent)

    return built_once(folder, unpack)
