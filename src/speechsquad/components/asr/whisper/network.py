"""Whisper's encoder and decoder, as calls on arrays."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechsquad.audio import Samples
from speechsquad.components import runtime

Floats = NDArray[np.float32]
Encoded = dict[str, Floats]  # the decoder's inputs that come from the audio

FFT, HOP = 400, 160
FRAME = 2 * HOP  # samples in one encoder frame
WINDOW_FRAMES = 1500  # 30 s
HANN = np.hanning(FFT + 1)[:-1].astype(np.float32)

# With under a second of unbroken silence after the speech, the decoder often stops at the first word.
MARGIN_FRAMES = 60
PADDING_FRAMES = 48


@dataclass
class Cache:
    """The keys and values of the first `length` tokens. Lowering `length` forgets tokens."""

    keys: Floats  # (layers * heads, 64, places)
    values: Floats  # (layers * heads, places, 64)
    length: int = 0


class Network:
    def __init__(self, folder: Path, threads: int) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._layers, self._heads = config["decoder_layers"], config["decoder_attention_heads"]
        self._encoder = runtime.Session(folder / "encoder.onnx", threads)
        self._decoder = runtime.Session(folder / "decoder.onnx", threads)

    def encode(self, samples: Samples, short_window: bool) -> Encoded:
        """Encode up to 30 s of audio.

        Whisper was trained on audio padded to 30 s, and loops or drops words when the padding is cut off. So a short
        window keeps a sample of the padding's frames, and lets each count, in every attention, for those around it.
        """
        heard = min(WINDOW_FRAMES, len(samples) // FRAME + MARGIN_FRAMES)
        count = min(PADDING_FRAMES if short_window else WINDOW_FRAMES, WINDOW_FRAMES - heard)
        edges = np.linspace(heard, WINDOW_FRAMES, count + 1).round().astype(int)
        positions = np.concatenate([np.arange(heard), (edges[:-1] + edges[1:]) // 2])
        bias = np.concatenate([np.zeros(heard), np.log(np.diff(edges))]).astype(np.float32)
        # Before its position is added, every frame of the padding is the same as the first.
        power = _power_spectrogram(samples, min(WINDOW_FRAMES, heard + 2))
        inputs = {"power": power, "frames": np.minimum(positions, heard), "positions": positions, "frame_bias": bias}
        return dict(zip(self._encoder.outputs, self._encoder.run(inputs), strict=True), frame_bias=bias)

    def cache(self, places: int) -> Cache:
        rows = self._layers * self._heads
        return Cache(np.zeros((rows, 64, places), np.float32), np.zeros((rows, places, 64), np.float32))

    def decode(self, audio: Encoded, cache: Cache, tokens: list[int], scored: list[int]) -> Floats:
        """Append `tokens` to the cache, and return the logits that follow those at the indices `scored`."""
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


def _power_spectrogram(samples: Samples, frames: int) -> Floats:
    """Shape (2 * frames, 201)."""
    padded = np.pad(np.pad(samples, (0, frames * FRAME - len(samples))), FFT // 2, mode="reflect")
    spectrum = np.fft.rfft(sliding_window_view(padded, FFT)[:-1:HOP] * HANN)
    return (spectrum.real**2 + spectrum.imag**2).astype(np.float32, copy=False)
