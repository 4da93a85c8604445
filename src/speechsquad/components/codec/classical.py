"""Baselines with no network: Opus and G.711, no codec at all, and log-mel features."""

import io
from typing import Annotated

import av
import numpy as np
from pydantic import Field

from speechsquad.audio import Audio, Samples
from speechsquad.audiofiles import decode_audio
from speechsquad.components.codec import Encoded
from speechsquad.config import Count, Rate
from speechsquad.spectra import magnitudes, mel_filters


class LogMel:
    """80 bands up to 8 kHz, 100 times a second, on Whisper's scale of about ±1."""

    version, device, frame_rate_hz = "log-mel", "cpu", 100.0
    encoder_key: str | None = None

    def encode(self, audio: Audio) -> Encoded:
        return {"samples": audio.samples, "rate_hz": np.array(audio.rate_hz)}

    def latents(self, encoded: Encoded) -> Samples:
        power = magnitudes(self._audio(encoded).at(16_000).samples, np.hanning(401)[:-1], hop=160) ** 2
        return (np.log10(np.maximum(power @ mel_filters(16_000, 400, 80), 1e-8)) + 4) / 4

    def bits(self, encoded: Encoded) -> int | None:
        return None

    def _audio(self, encoded: Encoded) -> Audio:
        return Audio(encoded["samples"], int(encoded["rate_hz"]))


class NoCodec(LogMel):
    """For the probes, its latents and its subclass's are the log-mel features of the decoded audio."""

    version = "none"

    def decode(self, encoded: Encoded) -> Audio:
        return self._audio(encoded)


class Ffmpeg(NoCodec):
    def __init__(
        self,
        encoder: str,
        container: str,
        rate_hz: Rate,
        bitrate_bps: Annotated[Count, Field(ge=500, le=512_000)] | None = None,
        options: dict[str, str] | None = None,
    ) -> None:
        self._settings = encoder, container, rate_hz, bitrate_bps, options or {}
        asked = "".join(
            f", {name}={value}" for name, value in {"bitrate": bitrate_bps, **(options or {})}.items() if value
        )
        self.version = self.encoder_key = f"{encoder} of FFmpeg {av.ffmpeg_version_info} at {rate_hz} Hz{asked}"

    def encode(self, audio: Audio) -> Encoded:
        """The bits are those of the packets: a codec may spend more or fewer than it is asked to."""
        encoder, container, rate_hz, bitrate_bps, options = self._settings
        samples, file, size = audio.at(rate_hz).samples, io.BytesIO(), 0
        frame = av.AudioFrame.from_ndarray(samples[None].copy(), format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate_hz, 0
        with av.open(file, "w", container) as media:
            stream = media.add_stream(encoder, rate_hz, options, layout="mono")
            assert isinstance(stream, av.AudioStream)
            stream.bit_rate = bitrate_bps or 0
            for packet in (*stream.encode(frame), *stream.encode(None)):
                size += packet.size
                media.mux(packet)
        return {"stream": np.frombuffer(file.getvalue(), np.uint8), "bits": np.array(8 * size)}

    def bits(self, encoded: Encoded) -> int:
        return int(encoded["bits"])

    def _audio(self, encoded: Encoded) -> Audio:
        return decode_audio(io.BytesIO(encoded["stream"].tobytes()), "The coded audio", max_s=np.inf)
