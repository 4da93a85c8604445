"""Whisper's encoder and decoder in int8 on ONNX Runtime, for the CPU: one question at a time."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speechsquad.components import runtime
from speechsquad.components.asr.whisper.window import Floats, Window

Encoded = dict[str, Floats]  # the decoder's inputs that come from the audio


@dataclass
class Cache:
    """The keys and values of the first `length` tokens. Lowering `length` forgets tokens."""

    keys: Floats  # (layers * heads, 64, places)
    values: Floats  # (layers * heads, places, 64)
    length: int = 0


class OnnxNetwork:
    def __init__(self, folder: Path, threads: int) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._layers, self._heads = config["decoder_layers"], config["decoder_attention_heads"]
        self._encoder = runtime.Session(folder / "encoder.onnx", threads)
        self._decoder = runtime.Session(folder / "decoder.onnx", threads)

    def encode(self, window: Window) -> Encoded:
        outputs = self._encoder.run(vars(window))
        return dict(zip(self._encoder.outputs, outputs, strict=True), frame_bias=window.frame_bias)

    def cache(self, places: int) -> Cache:
        rows = self._layers * self._heads
        return Cache(np.zeros((rows, 64, places), np.float32), np.zeros((rows, places, 64), np.float32))

    def decode(self, audio: Encoded, cache: Cache, tokens: list[int], scored: list[int]) -> Floats:
        count, start, places = len(tokens), cache.length, cache.values.shape[1]
        mask = np.zeros((count, places + count), np.float32)
        mask[:, start:places] = -np.inf
        mask[:, places:][np.triu_indices(count, 1)] = -np.inf
        inputs = {
            "tokens": np.array(tokens),
            "positions": np.arange(start, start + count),
            "mask": mask,
            "sizes": np.array([places, count]),
            "scored": np.array(scored),
            **audio,
        }
        for layer in range(self._layers):
            heads = slice(layer * self._heads, (layer + 1) * self._heads)
            inputs[f"text_k{layer}"], inputs[f"text_v{layer}"] = cache.keys[heads], cache.values[heads]
        logits, keys, values = self._decoder.run(inputs)
        cache.length += count
        cache.keys[:, :, start : cache.length], cache.values[:, start : cache.length] = keys, values
        return logits
