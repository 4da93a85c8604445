"""A user's PyTorch model written to CodecBench's contract."""

import hashlib
import pickle
import threading
from pathlib import Path
from typing import Any

import numpy as np

from speechsquad.audio import Audio, Samples
from speechsquad.components.codec import Encoded
from speechsquad.components.devices import use_device
from speechsquad.config import Count, Target, UserPath, bound
from speechsquad.errors import Problem, cause
from speechsquad.files import source_files
from speechsquad.processes import usable_cores


class CodecBenchModel:
    step = "forward"  # `encode` does the decoding too

    def __init__(
        self,
        model: Target,
        weights: UserPath | None = None,
        bits_per_frame: Count | None = None,
        device: str = "cpu",
        needs_audio: bool = True,
    ) -> None:
        import torch

        self.device, self._device, self._name = use_device(device), device, model.get("_target_")
        torch.manual_seed(0)
        self._model = bound("codec.model", model)()
        if weights:
            _load(self._model, weights)
        self._model.to(device).eval()
        self._wanted, self._bits_per_frame = "y" if needs_audio else "zq", bits_per_frame
        self.turn = threading.RLock()
        self._rate_hz, self._hop = int(self._member("sampling_rate")), int(self._member("downsample_rate"))
        self.frame_rate_hz = self._rate_hz / self._hop
        self.version = self.encoder_key = f"{self._name}@{self._fingerprint(model)}"

    def encode(self, audio: Audio) -> Encoded:
        """One clip at a time, on all cores: nothing says that the model may be called from two threads."""
        import torch

        samples = audio.at(self._rate_hz).samples
        whole_frames = torch.from_numpy(np.pad(samples, (0, -len(samples) % self._hop))).to(self._device)
        with self.turn, torch.no_grad():
            torch.set_num_threads(usable_cores())
            torch.manual_seed(0)
            result = self._model(whole_frames[None, None])
            torch.set_num_threads(1)
        given = {*result.keys()} & {self._wanted, "zq"} if hasattr(result, "keys") else set()
        if self._wanted not in given:
            raise Problem(f"The forward of {self._name} must give a dict with {self._wanted!r} for this task")
        for name in given:
            rows, shape = 1 if name == "y" else self._member("code_dim"), tuple(result[name].shape)
            if len(shape) != 3 or shape[:2] != (1, rows):
                raise Problem(f"{self._name} gave {name} the shape {shape}, and not (1, {rows}, ...)")
        frames = result["zq"].shape[2] if "zq" in given else len(whole_frames) // self._hop
        value = result[self._wanted]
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
        found = hashlib.sha256(f"{settings} {self._bits_per_frame} {self._rate_hz} {self._hop}".encode())
        for path in source_files(settings["_target_"]):
            found.update(path.read_bytes())
        found.update(self.encode(Audio(noise, self._rate_hz))[self._wanted].tobytes())
        for tensor in filter(torch.is_tensor, self._model.state_dict().values()):
            found.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy())
        return found.hexdigest()[:16]


def _load(model: Any, weights: Path) -> None:
    """A state dict, or a training checkpoint that holds one."""
    import torch

    try:
        stored = torch.load(weights, map_location="cpu")
        model.load_state_dict(stored.get("state_dict", stored.get("model", stored)))
    except pickle.UnpicklingError as error:
        remedy = "save one with torch.save(model.state_dict(), FILE)"
        raise Problem(f"codec.weights={weights} holds more than a state dict; {remedy}") from error
    except Exception as error:  # torch's errors have no common base
        raise Problem(f"codec.weights={weights} cannot be loaded: {' '.join(cause(error).split())[:400]}") from error
