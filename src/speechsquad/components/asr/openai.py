"""Any server with OpenAI's transcription API. It is sent the whole question when that ends."""

from speechsquad.audio import Audio, Samples
from speechsquad.components.asr.segments import is_steady
from speechsquad.components.web import OpenAiClient, Url


class OpenAiRecognizer(OpenAiClient):
    rate_hz = 16_000

    def __init__(self, url: Url, model: str, language: str, timeout_s: float = 120) -> None:
        super().__init__("asr", url, model, timeout_s)
        self._language = language

    def listen(self, passage: str) -> "OpenAiRecognizer":
        return self

    async def finish(self, samples: Samples) -> str:
        if is_steady(samples, self.rate_hz):
            return ""
        file = "question.wav", Audio(samples, self.rate_hz).wav(), "audio/wav"
        with self.errors():
            create = self.client.audio.transcriptions.create
            return (await create(file=file, model=self.model, language=self._language, temperature=0)).text
