"""A MaryTTS 5 server, which sends each answer as one WAV file."""

from collections.abc import AsyncIterator

from speechsquad.audio import Samples
from speechsquad.components.web import Url, http_options
from speechsquad.config import Rate
from speechsquad.errors import Problem, cause, extra
from speechsquad.intake import Intake


class MaryTts:
    def __init__(self, url: Url, voice: str, locale: str, rate_hz: Rate, timeout_s: float = 120) -> None:
        self._http = extra("httpx2", "marytts")
        self._client = self._http.AsyncClient(base_url=url, **http_options(url, timeout_s))
        self._form = {"INPUT_TYPE": "TEXT", "OUTPUT_TYPE": "AUDIO", "AUDIO": "WAVE_FILE", "LOCALE": locale}
        self._url, self._voice, self.rate_hz = url, voice, rate_hz
        self.version, self.device = f"{voice} at {url}", f"not stated at {url}"

    async def speak(self, text: str) -> AsyncIterator[Samples]:
        try:
            response = await self._client.post("process", data=self._form | {"VOICE": self._voice, "INPUT_TEXT": text})
        except self._http.HTTPError as error:
            raise Problem(f"MaryTTS at {self._url} did not answer ({cause(error)})") from error
        if response.status_code != 200:
            advice = f"; has it the voice {self._voice}?" * (response.status_code == 400)
            raise Problem(f"MaryTTS at {self._url} answered with status {response.status_code}{advice}")
        for piece in Intake(None, None, self.rate_hz).whole(response.content):
            yield piece
