"""Whisper's encoder and decoder on PyTorch, for a GPU. Questions join and leave the batch at every step.

Shapes: B questions, S encoder frames, N new tokens, C earlier tokens, L layers, H heads of 64 values.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from speechsquad.components import torching
from speechsquad.components.asr.whisper.window import FFT, RATE_HZ, Floats, Window
from speechsquad.components.work import Batched, Steps
from speechsquad.spectra import mel_filters


@dataclass(frozen=True)
class Encoded:
    memory: Any  # (S, L, 2, H, 64): the decoder's keys and values of the audio
    frame_bias: Floats


@dataclass
class Cache:
    rows: Any  # (at least `length`, L, 2, H, 64)
    length: int = 0


@dataclass(frozen=True)
class _Step:
    audio: Encoded
    cache: Cache
    tokens: list[int]
    scored: list[int]


class BatchedNetwork:
    def __init__(self, folder: Path, device: str, precision: str, threads: int) -> None:
        model = torching.pretrained("WhisperModel", folder, device, precision, threads, "speech recognition")
        self._encoder, self._decoder = model.encoder, model.decoder
        self._device, self._dtype, self._exclusive = model.device, model.dtype, device != "cpu"
        self._heads = model.config.decoder_attention_heads
        self._filters = torch.tensor(mel_filters(RATE_HZ, FFT, model.config.num_mel_bins), device=device)

    def encode(self, window: Window) -> Steps[Encoded]:
        return (yield Batched(self._encode, window, self._exclusive))

    def cache(self, places: int) -> Cache:
        shape = 0, len(self._decoder.layers), 2, self._heads, 64
        return Cache(torch.empty(shape, dtype=self._dtype, device=self._device))

    def decode(self, audio: Encoded, cache: Cache, tokens: list[int], scored: list[int]) -> Steps[Floats]:
        logits, cache.rows = yield Batched(self._decode, _Step(audio, cache, tokens, scored), self._exclusive)
        cache.length = len(cache.rows)
        return logits

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def _encode(self, windows: list[Window]) -> list[Encoded]:
        """Padding the power with zeros only lengthens the silence that ends it."""
        mels = (self._padded([w.power for w in windows], 0) @ self._filters).clamp(min=1e-10).log10()
        mels = (torch.maximum(mels, mels.amax((1, 2), keepdim=True) - 8) + 4) / 4
        x = functional.gelu(self._encoder.conv1(mels.to(self._dtype).transpose(1, 2)))
        x = functional.gelu(self._encoder.conv2(x)).transpose(1, 2)
        x = x.take_along_dim(self._padded([w.frames for w in windows], 0)[..., None], 1)
        x = x + self._encoder.embed_positions.weight[self._padded([w.positions for w in windows], 0)]
        bias = self._bias([w.frame_bias for w in windows])
        for layer in self._encoder.layers:
            normed = layer.self_attn_layer_norm(x)
            x = x + self._attend(layer.self_attn, normed, self._keys_and_values(layer.self_attn, normed), bias)
            x = x + _feed_forward(layer, x)
        x = self._encoder.layer_norm(x)
        memory = torch.stack([self._keys_and_values(layer.encoder_attn, x) for layer in self._decoder.layers], 2)
        # Copies, so that a long question does not keep its whole batch in memory.
        return [Encoded(memory[i, : len(w.frames)].clone(), w.frame_bias) for i, w in enumerate(windows)]

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def _decode(self, steps: list[_Step]) -> list[tuple[Floats, Any]]:
        earlier = [step.cache.rows[: step.cache.length] for step in steps]
        past = pad_sequence(earlier, batch_first=True)
        memory = pad_sequence([step.audio.memory for step in steps], batch_first=True)
        tokens = self._padded([np.array(step.tokens) for step in steps], 0)
        positions = self._padded([step.cache.length + np.arange(len(step.tokens)) for step in steps], 0)
        mask = self._causal_mask([step.cache.length for step in steps], tokens.shape[1])
        bias = self._bias([step.audio.frame_bias for step in steps])
        x, added = self._decoder.embed_tokens(tokens) + self._decoder.embed_positions.weight[positions], []
        for index, layer in enumerate(self._decoder.layers):
            normed = layer.self_attn_layer_norm(x)
            added.append(self._keys_and_values(layer.self_attn, normed))
            x = x + self._attend(layer.self_attn, normed, torch.cat([past[:, :, index], added[-1]], 1), mask)
            x = x + self._attend(layer.encoder_attn, layer.encoder_attn_layer_norm(x), memory[:, :, index], bias)
            x = x + _feed_forward(layer, x)
        rows = [row * tokens.shape[1] + index for row, step in enumerate(steps) for index in step.scored]
        logits = self._decoder.layer_norm(x.flatten(0, 1)[rows]) @ self._decoder.embed_tokens.weight.T
        parts = np.split(logits.float().cpu().numpy(), np.cumsum([len(step.scored) for step in steps])[:-1])
        new = torch.stack(added, 2)
        return [(parts[i], torch.cat([earlier[i], new[i, : len(step.tokens)]])) for i, step in enumerate(steps)]

    def _keys_and_values(self, attention: Any, x: Any) -> Any:
        """(B, rows, 2, H, 64)"""
        return torch.stack([attention.k_proj(x), attention.v_proj(x)], 2).unflatten(3, (-1, 64))

    def _attend(self, attention: Any, x: Any, keys_and_values: Any, mask: Any) -> Any:
        keys, values = keys_and_values.permute(2, 0, 3, 1, 4)
        queries = attention.q_proj(x).unflatten(2, (-1, 64)).transpose(1, 2)
        attended = functional.scaled_dot_product_attention(queries, keys, values, mask)
        return attention.out_proj(attended.transpose(1, 2).flatten(2))

    def _causal_mask(self, lengths: list[int], count: int) -> Any:
        """(B, 1, N, C + N)"""
        columns = np.arange(max(lengths) + count)
        new = (columns >= max(lengths)) & (columns - max(lengths) <= np.arange(count)[:, None])
        return torch.from_numpy((columns < np.array(lengths)[:, None, None, None]) | new).to(self._device)

    def _bias(self, biases: list[Floats]) -> Any:
        """(B, 1, 1, S)"""
        return self._padded(biases, -np.inf).to(self._dtype)[:, None, None]

    def _padded(self, arrays: list[Any], value: float) -> Any:
        return pad_sequence([*map(torch.from_numpy, arrays)], batch_first=True, padding_value=value).to(self._device)


def _feed_forward(layer: Any, x: Any) -> Any:
    return layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(x))))
