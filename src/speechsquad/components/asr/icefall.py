"""k2's streaming Zipformer transducers from icefall, through sherpa-onnx, batched across streams."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from speechsquad.audio import Samples
from speechsquad.components import models
from speechsquad.components.work import Batched, Steps
from speechsquad.errors import Problem, extra

RATE_HZ = 16_000
TAIL_S = 0.66  # of silence, as in sherpa-onnx's examples: a chunk that is not full would never be decoded


class Icefall:
    rate_hz, device = RATE_HZ, "cpu"  # asked for a GPU that it cannot use, sherpa-onnx only warns

    def __init__(self, model: str, checkpoint: str, precision: Literal["int8", "float32"] = "int8", threads: int = 1):
        library = extra("sherpa_onnx", "icefall")
        suffix = ".int8.onnx" if precision == "int8" else ".onnx"
        names = {part: f"{part}-{checkpoint}{suffix}" for part in ("encoder", "decoder", "joiner")}
        source = models.fetch(model, (*names.values(), "tokens.txt"))
        paths = {part: str(source.folder / name) for part, name in (names | {"tokens": "tokens.txt"}).items()}
        if absent := [path for path in paths.values() if not Path(path).is_file()]:
            raise Problem(f"There is no {absent[0]}; asr.checkpoint is the part of the name after 'encoder-'")
        self.version, self.precision = f"{checkpoint} of {source.version}", precision
        self._recognizer = library.OnlineRecognizer.from_transducer(**paths, num_threads=threads, sample_rate=RATE_HZ)

    def listen(self, passage: str) -> "_Listener":
        return _Listener(self._recognizer, self._decode)

    def _decode(self, streams: list[Any]) -> list[None]:
        self._recognizer.decode_streams(streams)
        return [None] * len(streams)


class _Listener:
    def __init__(self, recognizer: Any, decode: Any) -> None:
        self._recognizer, self._decode, self._stream = recognizer, decode, recognizer.create_stream()

    def feed(self, samples: Samples, last: bool = False) -> Steps[None]:
        self._stream.accept_waveform(RATE_HZ, samples)
        if last:
            self._stream.input_finished()
        while self._recognizer.is_ready(self._stream):
            yield Batched(self._decode, self._stream)

    def finish(self, samples: Samples) -> Steps[str]:
        yield from self.feed(np.pad(samples, (0, int(TAIL_S * RATE_HZ))), last=True)
        return self._recognizer.get_result(self._stream)
