"""torchaudio's streaming Emformer transducer."""

import pkgutil
from typing import Any

import numpy as np

from speechsquad.audio import Samples, joined
from speechsquad.components.devices import use_device
from speechsquad.components.work import Steps
from speechsquad.config import Count
from speechsquad.errors import Problem, cause

TAIL_SEGMENTS = 3  # of silence: a transducer emits a word some frames after it


class Emformer:
    precision = "float32"

    def __init__(self, bundle: str, beam: Count, device: str = "cpu", threads: int = 1) -> None:
        import torch
        import torchaudio

        self.device, self._device, self._beam = use_device(device), device, beam
        torch.set_num_threads(threads)
        try:
            chosen = pkgutil.resolve_name(bundle)
            self._features = chosen.get_streaming_feature_extractor()
            self._decoder, self._text = chosen.get_decoder().to(device), chosen.get_token_processor()
        except (OSError, AttributeError) as error:
            raise Problem(f"asr.bundle={bundle} cannot be loaded: {cause(error)}") from error
        self.version, self.rate_hz = f"{bundle} on torchaudio {torchaudio.__version__}", chosen.sample_rate
        self.segment = chosen.segment_length * chosen.hop_length
        self.context = chosen.right_context_length * chosen.hop_length

    def listen(self, passage: str) -> "_Listener":
        return _Listener(self)

    def step(self, samples: Samples, hypotheses: Any, state: Any) -> tuple[Any, Any]:
        """On one segment and the context after it."""
        import torch

        with torch.inference_mode():
            features, length = (part.to(self._device) for part in self._features(torch.from_numpy(samples)))
            return self._decoder.infer(features, length, self._beam, state=state, hypothesis=hypotheses)

    def text(self, hypotheses: Any) -> str:
        return self._text(hypotheses[0][0])


class _Listener:
    def __init__(self, emformer: Emformer) -> None:
        self._emformer, self._held = emformer, np.zeros(emformer.context, np.float32)
        self._hypotheses = self._state = None

    def feed(self, samples: Samples) -> Steps[None]:
        segment, size = self._emformer.segment, self._emformer.segment + self._emformer.context
        self._held = joined([self._held, samples])
        while len(self._held) >= size:
            self._hypotheses, self._state = self._emformer.step(self._held[:size], self._hypotheses, self._state)
            self._held = self._held[segment:]
            yield None

    def finish(self, samples: Samples) -> Steps[str]:
        yield from self.feed(np.pad(samples, (0, TAIL_SEGMENTS * self._emformer.segment)))
        return self._emformer.text(self._hypotheses)
