"""Writes Whisper as two int8 ONNX graphs, which take what an exported model cannot.

The encoder takes any number of frames, each with its own position. The decoder takes any number of tokens in a call,
of as many questions as it has slots.
Shapes: H heads of 64 values, S encoder frames, N new tokens, C places in the cache of earlier tokens.
"""

import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from transformers.audio_utils import mel_filter_bank

from speechsquad.components.graph import MICROSOFT, Graph

HEAD = 64


class _Transformer(Graph):
    def __init__(self, weights: dict[str, np.ndarray], side: str) -> None:
        super().__init__()
        self._weights, self._side = weights, side

    def weight(self, name: str) -> np.ndarray:
        key = name if name.startswith("model.") else f"model.{self._side}.{name}"
        return self._weights[key].astype(np.float32)

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def linear(self, x: str, name: str, gain: float = 1) -> str:
        product = self.int8_product(x, self.weight(f"{name}.weight").T * np.float32(gain))
        if name.endswith("k_proj"):
            return product
        return self.op("Add", product, self.weight(f"{name}.bias") * np.float32(gain))

    def heads(self, x: str, name: str) -> str:
        """Keys as (H, 64, rows); queries and values as (H, rows, 64)."""
        projected = self.linear(x, name, HEAD**-0.5 if name.endswith("q_proj") else 1)
        order = [1, 2, 0] if name.endswith("k_proj") else [1, 0, 2]
        return self.op("Transpose", self.op("Reshape", projected, [0, -1, HEAD]), perm=order)

    def attend(self, queries: str, keys: str, values: str, bias: str) -> str:
        scores = self.op("Add", self.op("MatMul", queries, keys), bias)
        return self.op("MatMul", self.op("Softmax", scores), values)

    def attend_with_cache(
        self, queries: str, old_keys: str, keys: str, old_values: str, values: str, mask: str, sizes: str
    ) -> str:
        """The cache is only read: joining the new keys to it would copy it in every step."""
        scores = self.op("Concat", self.op("MatMul", queries, old_keys), self.op("MatMul", queries, keys), axis=2)
        to_old, to_new = self.ops(2, "Split", self.op("Softmax", self.op("Add", scores, mask)), sizes, axis=2)
        return self.op("Add", self.op("MatMul", to_old, old_values), self.op("MatMul", to_new, values))

    def add_heads(self, x: str, attended: str, name: str) -> str:
        merged = self.op("Reshape", self.op("Transpose", attended, perm=[1, 0, 2]), [0, -1])
        return self.op("Add", x, self.linear(merged, f"{name}.out_proj"))

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.op(
            "Gelu", self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"), domain=MICROSOFT
        )
        return self.op("Add", x, self.linear(hidden, f"{layer}.fc2"))


def _encoder(weights: dict[str, np.ndarray], layers: int, decoder_layers: int) -> Graph:
    g = _Transformer(weights, "encoder")
    mels = g.weight("conv1.weight").shape[1]
    filters = mel_filter_bank(201, mels, 0, 8000, 16000, norm="slaney", mel_scale="slaney").astype(np.float32)
    x = g.op("Max", g.op("MatMul", g.input("power", np.float32, [None, 201]), filters), 1e-10)
    x = g.op("Div", g.op("Log", x), math.log(10))
    x = g.op("Max", x, g.op("Sub", g.op("ReduceMax", x), 8.0))
    x = g.op("Unsqueeze", g.op("Transpose", g.op("Div", g.op("Add", x, 4.0), 4.0)), [0])
    for name, stride in (("conv1", 1), ("conv2", 2)):
        x = g.op("Conv", x, g.weight(f"{name}.weight"), g.weight(f"{name}.bias"), pads=[1, 1], strides=[stride])
        x = g.op("Gelu", x, domain=MICROSOFT)
    x = g.op("Gather", g.op("Transpose", g.op("Squeeze", x, [0])), g.input("frames", np.int64, [None]))
    x = g.op("Add", x, g.op("Gather", g.weight("embed_positions.weight"), g.input("positions", np.int64, [None])))
    bias = g.input("frame_bias", np.float32, [None])
    for index in range(layers):
        layer = f"layers.{index}"
        normed = g.norm(x, f"{layer}.self_attn_layer_norm")
        queries, keys, values = (g.heads(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        x = g.feed_forward(g.add_heads(x, g.attend(queries, keys, values, bias), f"{layer}.self_attn"), layer)
    x = g.norm(x, "layer_norm")
    for index in range(decoder_layers):
        for part in "kv":
            g.output(f"audio_{part}{index}", g.heads(x, f"model.decoder.layers.{index}.encoder_attn.{part}_proj"))
    return g


def _decoder(weights: dict[str, np.ndarray], layers: int, slots: int) -> Graph:
    """The questions' tokens follow one another. They share the products with the weights, and each attends alone."""
    g = _Transformer(weights, "decoder")

    def each(name: str, dtype: type, rank: int) -> list[str]:
        return [g.input(f"{name}/{slot}", dtype, [None] * rank) for slot in range(slots)]

    embeddings = g.weight("embed_tokens.weight")
    x = g.op("Cast", g.op("Gather", embeddings.astype(np.float16), g.input("tokens", np.int64, [None])), to=1)
    x = g.op("Add", x, g.op("Gather", g.weight("embed_positions.weight"), g.input("positions", np.int64, [None])))
    counts = g.input("counts", np.int64, [slots])  # each one's N
    masks, sizes = each("mask", np.float32, 2), each("sizes", np.int64, 1)  # (N, C + N); C and N
    biases = each("frame_bias", np.float32, 1)
    new_keys, new_values = [], []
    for index in range(layers):
        layer = f"layers.{index}"
        old_keys, old_values, audio_keys, audio_values = (
            each(f"{name}{index}", np.float32, 3) for name in ("text_k", "text_v", "audio_k", "audio_v")
        )
        normed = g.norm(x, f"{layer}.self_attn_layer_norm")
        new_keys.append(g.heads(normed, f"{layer}.self_attn.k_proj"))
        new_values.append(g.heads(normed, f"{layer}.self_attn.v_proj"))
        keys = g.ops(slots, "Split", new_keys[-1], counts, axis=2)
        values = g.ops(slots, "Split", new_values[-1], counts, axis=1)
        if index == layers - 1:  # past here, only the tokens whose logits are wanted matter
            scored = g.input("scored", np.int64, [None])
            x, normed = (g.op("Gather", rows, scored) for rows in (x, normed))
            counts, masks = g.input("scored_counts", np.int64, [slots]), each("scored_mask", np.float32, 2)
        queries = g.ops(slots, "Split", g.heads(normed, f"{layer}.self_attn.q_proj"), counts, axis=1)
        attended = map(g.attend_with_cache, queries, old_keys, keys, old_values, values, masks, sizes)
        x = g.add_heads(x, g.op("Concat", *attended, axis=1), f"{layer}.self_attn")

        normed = g.norm(x, f"{layer}.encoder_attn_layer_norm")
        queries = g.ops(slots, "Split", g.heads(normed, f"{layer}.encoder_attn.q_proj"), counts, axis=1)
        attended = map(g.attend, queries, audio_keys, audio_values, biases)
        x = g.feed_forward(g.add_heads(x, g.op("Concat", *attended, axis=1), f"{layer}.encoder_attn"), layer)
    g.output("logits", g.int8_product(g.norm(x, "layer_norm"), embeddings.T))
    g.output("keys", g.op("Concat", *new_keys, axis=0))
    g.output("values", g.op("Concat", *new_values, axis=0))
    return g


def convert(source: Path, destination: Path, slots: int) -> None:
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") != "whisper":
        raise SystemExit("it is not a Whisper model in the transformers format")
    weights = {name: array for file in source.glob("model*.safetensors") for name, array in load_file(file).items()}
    _encoder(weights, config["encoder_layers"], config["decoder_layers"]).save(destination / "encoder.onnx")
    _decoder(weights, config["decoder_layers"], slots).save(destination / "decoder.onnx")
    for name in ("config.json", "generation_config.json", "tokenizer.json"):
        shutil.copyfile(source / name, destination / name)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
