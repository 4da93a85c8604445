"""Piper's VITS voices, with the vocoder run in overlapping windows so that the first audio leaves early."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from piper import PiperConfig, PiperVoice

from speechsquad.audio import AUDIBLE, Samples
from speechsquad.components import models, runtime
from speechsquad.errors import Problem

# In frames of 11.6 ms. The first window outlasts any wait for a core; later ones grow, to spend less on overlap.
FIRST_WINDOW, WINDOW_GROWTH, MAX_WINDOW = 32, 3, 192
OVERLAP = 14  # the vocoder's reach to each side, so windows join as if it had run once
ONSET_MS = 2  # kept before the first sound. At most a third of the first window is cut, so it still lasts.
MAX_PHONEMES = 400  # the front's attention is quadratic in a sentence's length


class Piper:
    device, precision = "cpu", "float32"

    def __init__(self, voice: str, stream: bool = True, trim: bool = False, threads: int = 1) -> None:
        model = _model(voice)
        self.version = f"{voice} from {model.version}"
        self._front = runtime.Session(model.folder / "front.onnx", threads)
        self._vocoder = runtime.Session(model.folder / "vocoder.onnx", threads)
        config = PiperConfig.from_dict(json.loads((model.folder / "voice.json").read_bytes()))
        self._text = PiperVoice(session=None, config=config)  # only to turn text into phonemes
        self._scales = np.array([config.noise_scale, config.length_scale, config.noise_w_scale], np.float32)
        self._stream, self._trim = stream, trim
        self.rate_hz: int = config.sample_rate

    def speak(self, text: str) -> Iterator[Samples]:
        pieces = self._pieces(text)
        if self._trim and (first := next(pieces, None)) is not None:
            sound = int(np.argmax(np.abs(first) > AUDIBLE))
            yield first[max(0, min(sound - self.rate_hz * ONSET_MS // 1000, len(first) // 3)) :]
        yield from pieces

    def _pieces(self, text: str) -> Iterator[Samples]:
        # Piper would take [[this]] for phonemes, and eSpeak stops at a NUL.
        for sentence in self._text.phonemize(re.sub(r"\[(?=\[)|\x00", " ", text)):
            for start in range(0, len(sentence), MAX_PHONEMES):
                ids = np.array([self._text.phonemes_to_ids(sentence[start : start + MAX_PHONEMES])])
                inputs = {"input": ids, "input_lengths": np.array([ids.size]), "scales": self._scales}
                yield from self._vocode(self._front.run(inputs)[0])

    def _vocode(self, latents: Samples) -> Iterator[Samples]:
        frames, start = latents.shape[2], 0
        window = FIRST_WINDOW if self._stream else frames
        while start < frames:
            end = frames if start + window + OVERLAP >= frames else start + window
            left = max(0, start - OVERLAP)
            piece = latents[:, :, left : end + OVERLAP]
            samples = self._vocoder.run({self._vocoder.inputs[0]: piece})[0].ravel()
            hop = len(samples) // piece.shape[2]
            yield samples[(start - left) * hop : (end - left) * hop]
            start, window = end, min(window * WINDOW_GROWTH, MAX_WINDOW)


def _model(voice: str) -> models.Model:
    converter = f"{__name__}.convert"
    if voice.endswith(".onnx"):
        path = Path(voice).expanduser()
        if not path.is_file():
            raise Problem(f"There is no Piper voice at {path}")
        return models.converted(str(path.parent), converter, path.name, files=(path.name, f"{path.name}.json"))
    if not (match := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", voice)):
        raise Problem(f"{voice!r} is neither a Piper voice, such as en_US-john-medium, nor an .onnx file")
    locale, language, speaker, quality = match.groups()
    file = f"{language}/{locale}/{speaker}/{quality}/{voice}.onnx"
    return models.converted("rhasspy/piper-voices", converter, file, files=(file, f"{file}.json"))
