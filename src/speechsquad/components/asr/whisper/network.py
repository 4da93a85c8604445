"""Whisper's encoder and decoder in int8 on ONNX Runtime, for the CPU."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from speechsquad.components import runtime
from speechsquad.components.asr.whisper.window import Floats, Window
from speechsquad.components.work import Batched, Steps

# The most questions in a call of the decoder, which is mostly a wait for its weights. An empty slot costs a little.
SLOTS = 4
Encoded = dict[str, Floats]  # the decoder's inputs that come from the audio


@dataclass
class Cache:
    """The keys and values of the first `length` tokens. Lowering `length` forgets tokens."""

    keys: Floats  # (layers * heads, 64, places)
    values: Floats  # (layers * heads, places, 64)
    length: int = 0


@dataclass(frozen=True)
class _Step:
    tokens: list[int]
    scored: list[int]
    start: int  # the first token's position
    inputs: dict[str, Any]  # those of its slot


class OnnxNetwork:
    def __init__(self, folder: Path, threads: int) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._layers, self._heads = config["decoder_layers"], config["decoder_attention_heads"]
        self._encoder = runtime.Session(folder / "encoder.onnx", threads)
        self._decoder = runtime.Session(folder / "decoder.onnx", threads)
        silence = {
            name: np.zeros((self._heads, 64, 1) if "_k" in name else (self._heads, 1, 64), np.float32)
            for name in self._encoder.outputs
        } | {"frame_bias": np.zeros(1, np.float32)}
        self._nobody = _Step([], [], 0, self._own_inputs(silence, self.cache(1), 0, []))

    def encode(self, window: Window) -> Encoded:
        outputs = self._encoder.run(vars(window))
        return dict(zip(self._encoder.outputs, outputs, strict=True), frame_bias=window.frame_bias)

    def cache(self, places: int) -> Cache:
        rows = self._layers * self._heads
        return Cache(np.zeros((rows, 64, places), np.float32), np.zeros((rows, places, 64), np.float32))

    def decode(self, audio: Encoded, cache: Cache, tokens: list[int], scored: list[int]) -> Steps[Floats]:
        step = _Step(tokens, scored, cache.length, self._own_inputs(audio, cache, len(tokens), scored))
        logits, keys, values = yield Batched(self._decode, step, most=SLOTS)
        cache.length += len(tokens)
        cache.keys[:, :, step.start : cache.length], cache.values[:, step.start : cache.length] = keys, values
        return logits

    def _own_inputs(self, audio: Encoded, cache: Cache, count: int, scored: list[int]) -> dict[str, Any]:
        places = cache.values.shape[1]
        mask = np.zeros((count, places + count), np.float32)
        mask[:, cache.length : places] = -np.inf
        mask[:, places:][~np.tri(count, dtype=bool)] = -np.inf
        inputs = {"mask": mask, "scored_mask": mask[scored], "sizes": np.array([places, count]), **audio}
        for layer in range(self._layers):
            heads = slice(layer * self._heads, (layer + 1) * self._heads)
            inputs[f"text_k{layer}"], inputs[f"text_v{layer}"] = cache.keys[heads], cache.values[heads]
        return inputs

    def _decode(self, steps: list[_Step]) -> list[tuple[Floats, Floats, Floats]]:
        """Each token has its own int8 scale, so a result does not depend on what shares its call."""
        filled = steps + [self._nobody] * (SLOTS - len(steps))
        counts, scored_counts = np.array([(len(step.tokens), len(step.scored)) for step in filled]).T.copy()
        starts = counts.cumsum() - counts
        inputs = {f"{name}/{slot}": value for slot, step in enumerate(filled) for name, value in step.inputs.items()}
        inputs |= {
            "tokens": np.array([token for step in steps for token in step.tokens]),
            "positions": np.concatenate([step.start + np.arange(len(step.tokens)) for step in steps]),
            "scored": np.concatenate([start + step.scored for start, step in zip(starts, steps, strict=False)]),
            "counts": counts,
            "scored_counts": scored_counts,
        }
        logits, keys, values = self._decoder.run(inputs)
        parts = (
            np.split(logits, scored_counts.cumsum()[:-1]),
            np.split(keys, starts[1:], 2),
            np.split(values, starts[1:], 1),
        )
        return [*zip(*parts, strict=True)][: len(steps)]
