"""What the engines that are HTTP clients share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator

from speechsquad.errors import Problem, extra


def _url(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.username:
        raise ValueError("should be http://HOST:PORT/PATH, or the same with https, and hold no key")
    return value


Url = Annotated[str, AfterValidator(_url)]


def http_options(url: str, timeout_s: float) -> dict[str, Any]:
    """With no limit on connections, or questions would queue here and the server would get the blame."""
    from httpx2 import Limits

    local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")  # which no proxy can reach
    return {"limits": Limits(max_connections=None), "timeout": timeout_s, "trust_env": not local}


class OpenAiClient:
    def __init__(self, stage: str, url: str, model: str, timeout_s: float) -> None:
        """The key has a variable of its own: OPENAI_API_KEY must not go to whatever server is being tried."""
        self._library = extra("openai", "openai")
        self._variable, self._url, self.model = f"SPEECHSQUAD_{stage.upper()}_API_KEY", url, model
        self._key = os.environ.get(self._variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise Problem(f"{self._variable} must be one line of ASCII")
        self.client = self._library.AsyncOpenAI(
            base_url=url,
            api_key=self._key or "none",
            max_retries=0,  # a retry would hide a failure
            timeout=timeout_s,
            http_client=self._library.DefaultAsyncHttpxClient(**http_options(url, timeout_s)),
        )
        self.version, self.device = f"{model} at {url}", f"not stated at {url}"

    @contextmanager
    def errors(self) -> Iterator[None]:
        """A server may quote the key that it refuses."""
        try:
            yield
        except self._library.OpenAIError as error:
            reason = f"{error} {getattr(error, 'body', None) or ''}".strip()
            reason = (reason.replace(self._key, "***") if self._key else reason)[:300]
            if isinstance(error, self._library.AuthenticationError):
                reason = f"it refuses the key in {self._variable}" if self._key else f"it needs {self._variable}"
            raise Problem(f"{self._url}: {reason}") from None
