"""A recognizer's encoder, Whisper's or one like wav2vec2, as the probes' point of comparison."""

import math
from typing import Literal

import numpy as np

from speechsquad.audio import Audio, Samples
from speechsquad.components import models
from speechsquad.components.codec import Encoded
from speechsquad.components.devices import use_device

WINDOW_S = 30


class SpeechEncoder:
    def __init__(self, model: str, layer: Literal["top", "mean"], device: str = "cpu") -> None:
        from transformers import AutoFeatureExtractor

        from speechsquad.components import torching

        self.device, source, self._layer = use_device(device), models.fetch(model), layer
        network = torching.pretrained("AutoModel", source.folder, device, "float32", 1, "encoding speech")
        self._features = AutoFeatureExtractor.from_pretrained(source.folder)
        self._encoder = network.encoder if network.config.model_type == "whisper" else network
        self._hop = math.prod(getattr(network.config, "conv_stride", [320]))
        self.frame_rate_hz = self._features.sampling_rate / self._hop
        self.version = f"{source.version}, {layer} layer"
        self.encoder_key = f"{self.version} {self.device} {torching.libraries()}"

    def encode(self, audio: Audio) -> Encoded:
        """Whisper pads its audio to 30 s, and the frames of that padding are dropped."""
        import torch

        rate_hz, parts = self._features.sampling_rate, []
        for piece in np.array_split(audio.at(rate_hz).samples, math.ceil(audio.seconds / WINDOW_S)):
            inputs = self._features(piece, sampling_rate=rate_hz, return_tensors="pt").to(self._encoder.device)
            result = self._encoder(**inputs, output_hidden_states=self._layer == "mean")
            hidden = torch.stack(result.hidden_states).mean(0) if self._layer == "mean" else result.last_hidden_state
            parts.append(hidden[0, : math.ceil(len(piece) / self._hop)].cpu().numpy())
        return {"latents": np.concatenate(parts)}

    def latents(self, encoded: Encoded) -> Samples:
        return encoded["latents"]

    def bits(self, encoded: Encoded) -> None:
        return None
