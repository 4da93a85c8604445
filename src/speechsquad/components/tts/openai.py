"""Any server with OpenAI's speech API."""

from collections.abc import AsyncIterator

from speechsquad.audio import Samples
from speechsquad.components.web import OpenAiClient, Url
from speechsquad.config import Rate
from speechsquad.intake import Intake


class OpenAiSynthesizer(OpenAiClient):
    def __init__(self, url: Url, model: str, voice: str, rate_hz: Rate, timeout_s: float = 120) -> None:
        super().__init__("tts", url, model, timeout_s)
        self._voice, self.rate_hz, self.version = voice, rate_hz, f"{voice} of {self.version}"

    async def speak(self, text: str) -> AsyncIterator[Samples]:
        intake = Intake(None, None, self.rate_hz)  # WAV, since servers differ in the rate of their bare PCM
        with self.errors():
            create = self.client.audio.speech.with_streaming_response.create
            async with create(model=self.model, voice=self._voice, input=text, response_format="wav") as response:
                async for data in response.iter_bytes():
                    yield intake.push(data)
        yield intake.close()
