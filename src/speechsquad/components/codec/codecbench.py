"""A user's PyTorch model written to CodecBench's contract."""

import hashlib
import threading
from typing import Any

import numpy as np

from speechsquad.audio import Audio, Samples
from speechsquad.components.codec import Encoded
from speechsquad.components.devices import device_name
from speechsquad.config import Count, Target, UserPath, bound
from speechsquad.errors import Problem
from speechsquad.files import source_files
from speechsquad.processes import usable_cores


class CodecBenchModel:
    def __init__(
        self,
        model: Target,
        weights: UserPath | None = None,
        bits_per_frame: Count | None = None,
        device: str = "cpu",
        needs_audio: bool = True,
    ) -> None:
        import torch

        self.device, self._device, self._name = device_name(device), device, model.get("_target_")
        torch.manual_seed(0)
        self._model = bound("codec.model", model)()
        if weights:
            self._model.load_state_dict(torch.load(weights, map_location="cpu"))
        self._model.to(device).eval()
        self._wanted, self._bits_per_frame, self._lock = "y" if needs_audio else "zq", bits_per_frame, threading.Lock()
        self._rate_hz, self._hop = int(self._member("sampling_rate")), self._member("downsample_rate")
        self.frame_rate_hz = self._rate_hz / self._hop
        self.version = self.encoder_key = f"{self._name}@{self._fingerprint(model)}"

    def encode(self, audio: Audio) -> Encoded:
        """One clip at a time, on all cores: nothing says that the model may be called from two threads."""
        import torch

        samples = torch.from_numpy(audio.at(self._rate_hz).samples).to(self._device)
        with self._lock, torch.no_grad():
            torch.set_num_threads(usable_cores())
            torch.manual_seed(0)
            result = self._model(samples[None, None])
            torch.set_num_threads(1)
        rows = 1 if self._wanted == "y" else self._member("code_dim")
        if not hasattr(result, "keys") or self._wanted not in result.keys():  # noqa: SIM118
            raise Problem(f"The forward of {self._name} must give a dict with {self._wanted!r} for this task")
        if (value := result[self._wanted]).ndim != 3 or tuple(value.shape[:2]) != (1, rows):
            raise Problem(f"{self._name} gave {self._wanted} the shape {tuple(value.shape)}, and not (1, {rows}, ...)")
        frames = result["zq"].shape[-1] if "zq" in result.keys() else -(-len(samples) // self._hop)  # noqa: SIM118
        return {self._wanted: value[0].float().cpu().numpy(), "frames": np.array(frames)}

    def decode(self, encoded: Encoded) -> Audio:
        return Audio(encoded["y"][0], self._rate_hz)

    def latents(self, encoded: Encoded) -> Samples:
        return encoded["zq"].T

    def bits(self, encoded: Encoded) -> int | None:
        return self._bits_per_frame and self._bits_per_frame * int(encoded["frames"])

    def _member(self, name: str) -> Any:
        if not getattr(self._model, name, None):
            raise Problem(f"{self._name} has no {name}, which CodecBench's contract asks for")
        return getattr(self._model, name)

    def _fingerprint(self, settings: Target) -> str:
        """Of its settings, its code, its weights, and what it makes of a noise, for any code that lies elsewhere."""
        import torch

        noise = np.random.default_rng(0).normal(0, 0.1, self._rate_hz).astype(np.float32)
        found = hashlib.sha256(f"{settings} {self._bits_per_frame} {self._rate_hz}".encode())
        for path in source_files(settings["_target_"]):
            found.update(path.read_bytes())
        found.update(self.encode(Audio(noise, self._rate_hz))[self._wanted].tobytes())
        for tensor in filter(torch.is_tensor, self._model.state_dict().values()):
            found.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy())
        return found.hexdigest()[:16]
