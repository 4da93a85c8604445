"""Speaker embeddings of whole, untrimmed clips at 16 kHz. The similarities of different models are not comparable."""

import math
from collections.abc import Callable
from importlib import metadata
from typing import Any

import numpy as np
import torch

from speechsquad.audio import Samples
from speechsquad.components import models, torching
from speechsquad.components.devices import use_device
from speechsquad.errors import Problem, missing
from speechsquad.spectra import magnitudes, mel_filters

RATE_HZ, WINDOW_S = 16_000, 40
RESEMBLYZER = "resemblyzer"
Embed = Callable[[Samples], Samples]


class NotFetched(Problem):
    pass


def speaker_model(name: str, device: str) -> tuple[str, Embed]:
    """Its version, and the function that gives a vector of length 1."""
    use_device(device)
    version, embed = _resemblyzer(device) if name == RESEMBLYZER else _x_vector(name, device)

    def whole(samples: Samples) -> Samples:
        pieces = np.array_split(samples, math.ceil(len(samples) / RATE_HZ / WINDOW_S))
        vector = torch.nn.functional.normalize(torch.cat([embed(piece) for piece in pieces])).mean(0)
        return (vector / vector.norm()).cpu().numpy()

    return version, whole


def _x_vector(name: str, device: str) -> tuple[str, Callable[[Samples], Any]]:
    from transformers import AutoFeatureExtractor

    try:
        source = models.fetch(name)
    except Problem as error:
        remedy = f"task.speaker_model={RESEMBLYZER} needs no download"
        raise NotFetched(f"speaker_similarity: {name} cannot be fetched ({remedy})") from error
    model = torching.pretrained("AutoModelForAudioXVector", source.folder, device, "float32", 1, "speaker embeddings")
    features = AutoFeatureExtractor.from_pretrained(source.folder)

    def embed(samples: Samples) -> Any:
        return model(features(samples, sampling_rate=RATE_HZ, return_tensors="pt").input_values.to(device)).embeddings

    return source.version, embed


def _resemblyzer(device: str) -> tuple[str, Callable[[Samples], Any]]:
    """The GE2E encoder whose weights are in that package. Importing it needs a voice detector that is not used here."""
    try:
        package = metadata.distribution(RESEMBLYZER)
    except metadata.PackageNotFoundError as error:
        raise missing(RESEMBLYZER, RESEMBLYZER) from error
    weights = torch.load(str(package.locate_file("resemblyzer/pretrained.pt")), map_location="cpu")["model_state"]
    model = torch.nn.ModuleDict(
        {"lstm": torch.nn.LSTM(40, 256, 3, batch_first=True), "linear": torch.nn.Linear(256, 256)}
    )
    model.load_state_dict({key: value for key, value in weights.items() if not key.startswith("similarity")})
    model.to(device).requires_grad_(False)

    def embed(samples: Samples) -> Any:
        """Of windows of 1.6 s that overlap by half, at the level of -30 dBFS that it was trained on."""
        level = samples * np.float32(10 ** (-30 / 20) / max(1e-6, float(np.sqrt(np.mean(samples**2)))))
        mels = magnitudes(level, np.hanning(401)[:-1], 160, "constant") ** 2 @ mel_filters(RATE_HZ, 400, 40)
        starts = np.linspace(0, max(0, len(mels) - 160), max(1, round(len(mels) / 80) - 1)).astype(int)
        windows = torch.from_numpy(np.stack([mels[start : start + 160] for start in starts])).to(device)
        return model["linear"](model["lstm"](windows)[1][0][-1]).relu()

    return f"{RESEMBLYZER} {package.version}", embed
