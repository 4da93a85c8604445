"""What ESPnet's recognizers and synthesizers share: a model from its zoo, and one user of it at a time."""

import threading
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from speechsquad.components import models
from speechsquad.components.devices import use_device
from speechsquad.errors import Problem, cause
from speechsquad.files import cache_folder, digest


class EspnetEngine:
    precision = "float32"

    def __init__(self, kind: str, model: str, device: str, threads: int, **options: Any) -> None:
        """`kind` is the class for inference, in `espnet2.bin`."""
        import torch
        from espnet_model_zoo.downloader import ModelDownloader

        self.device = use_device(device)
        torch.set_num_threads(threads)
        if (path := Path(model).expanduser()).is_file():
            model, version = str(path), models.local(path.parent, (path.name,)).version
        else:
            version = model
        try:
            # By version: the zoo knows a packed file by its path alone, and would keep an older one's contents.
            files = ModelDownloader(cache_folder() / "espnet" / digest(version)).download_and_unpack(model)
        except Exception as error:  # the zoo's errors have no common base
            reason = cause(error).splitlines()[0]
            raise Problem(f"{model} is no packed model, and cannot be fetched from ESPnet's zoo ({reason})") from error
        module, _, name = f"espnet2.bin.{kind}".rpartition(".")
        self._model = getattr(import_module(module), name)(**files, device=device, **options)
        self.version = f"{version} on ESPnet {metadata.version('espnet')}"
        self._lock = threading.Lock()

    def infer(self, given: Any) -> Any:
        with self._lock:  # its scorers and attention keep the state of one input
            return self._model(given)
