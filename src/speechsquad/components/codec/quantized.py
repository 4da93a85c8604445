"""Neural codecs with residual codebooks, through transformers. One encoding serves every number of codebooks."""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np

from speechsquad.audio import Audio, Samples
from speechsquad.components import models
from speechsquad.components.codec import Encoded
from speechsquad.components.devices import use_device
from speechsquad.config import Count
from speechsquad.errors import Problem

PIECE_FRAMES, REACH_FRAMES = 60, 10  # of 40 ms


class _Quantized:
    """A subclass gives three functions of tensors: `_codes`, `_latents` and `_waveform`."""

    kind: ClassVar[str]

    def __init__(self, model: str, codebooks: Count, device: str = "cpu") -> None:
        from speechsquad.components import torching

        self.device, source = use_device(device), models.fetch(model)
        self._model = torching.pretrained(self.kind, source.folder, device, "float32", 1, self.kind)
        config = self._model.config
        most = getattr(config, "n_codebooks", None) or config.num_quantizers
        if codebooks > most:
            raise Problem(f"codec.codebooks={codebooks}: {model} has {most}")
        if getattr(config, "audio_channels", 1) != 1 or getattr(config, "normalize", False):
            raise Problem(f"{model} codes stereo in scaled chunks; take a mono model")
        self._codebooks, self._rate_hz = codebooks, config.sampling_rate
        self._hop = getattr(config, "frame_size", None) or config.hop_length
        self.frame_rate_hz = self._rate_hz / self._hop
        self.encoder_key = f"{source.version} {self.device} {torching.libraries()}"
        self.version = f"{source.version}, {codebooks} codebooks"

    def encode(self, audio: Audio) -> Encoded:
        import torch

        samples = audio.at(self._rate_hz).samples
        whole_frames = np.pad(samples, (0, -len(samples) % self._hop))
        codes = self._codes(torch.from_numpy(whole_frames).to(self._model.device)[None, None])[0]
        return {"codes": codes.cpu().numpy().astype(np.uint16), "length": np.array(len(samples))}

    def decode(self, encoded: Encoded) -> Audio:
        return Audio(self._waveform(self._kept(encoded)).flatten().cpu().numpy()[: encoded["length"]], self._rate_hz)

    def latents(self, encoded: Encoded) -> Samples:
        return self._latents(self._kept(encoded))[0].T.cpu().numpy()

    def bits(self, encoded: Encoded) -> int:
        return round(encoded["codes"][: self._codebooks].size * math.log2(self._model.config.codebook_size))

    def _kept(self, encoded: Encoded) -> Any:
        """(1, codebooks, frames)"""
        import torch

        return torch.from_numpy(encoded["codes"][None, : self._codebooks].astype(np.int64)).to(self._model.device)

    def _codes(self, samples: Any) -> Any:
        return self._model.encode(samples).audio_codes

    def _latents(self, codes: Any) -> Any:
        return self._model.quantizer.decode(codes)

    def _waveform(self, codes: Any) -> Any:
        return self._model.decoder(self._latents(codes))


class Mimi(_Quantized):
    kind = "MimiModel"

    def __init__(self, model: str, codebooks: Count, device: str = "cpu") -> None:
        super().__init__(model, codebooks, device)
        config, encoder, decoder = self._model.config, self._model.encoder, self._model.decoder
        if device == "cpu" and config.use_causal_conv and config.trim_right_ratio == 1:
            hop = math.prod(config.upsampling_ratios)
            encoder.encoder_seanet.forward = partial(_in_pieces, encoder.encoder_seanet.forward, hop, 1)
            decoder.decoder_seanet.forward = partial(_in_pieces, decoder.decoder_seanet.forward, 1, hop)

    def _waveform(self, codes: Any) -> Any:
        return self._model.decode(codes).audio_values


def _in_pieces(convolutions: Any, hop_in: int, hop_out: int, x: Any, **_: object) -> Any:
    """Causal convolutions give the same on pieces that fit the CPU's cache, in half the time and bounded memory."""
    import torch

    pieces = []
    for frame in range(0, x.shape[2] // hop_in, PIECE_FRAMES):
        before = min(frame, REACH_FRAMES)
        piece = x[..., (frame - before) * hop_in : (frame + PIECE_FRAMES) * hop_in]
        pieces.append(convolutions(piece)[..., before * hop_out :])
    return torch.cat(pieces, 2)


class Encodec(_Quantized):
    kind = "EncodecModel"

    def _codes(self, samples: Any) -> Any:
        return self._model.quantizer.encode(self._model.encoder(samples)).transpose(0, 1)

    def _latents(self, codes: Any) -> Any:
        return self._model.quantizer.decode(codes.transpose(0, 1))


class Dac(_Quantized):
    kind = "DacModel"

    def _latents(self, codes: Any) -> Any:
        return self._model.quantizer.from_codes(codes)[0]
