"""A chat model behind OpenAI's API, told to quote the passage or to abstain."""

import re
from typing import Any

from speechsquad.components.qa import Answer
from speechsquad.components.web import OpenAiClient, Url
from speechsquad.errors import Problem


class OpenAiReader(OpenAiClient):
    def __init__(
        self, url: Url, model: str, instruction: str, abstention: str, options: dict[str, Any], timeout_s: float = 120
    ) -> None:
        super().__init__("qa", url, model, timeout_s)
        self._instruction, self._abstention = instruction, abstention.casefold()
        self._options = {name: value for name, value in options.items() if value is not None}

    async def read(self, question: str, passage: str) -> Answer:
        """A reply that is no quotation stands as it is, and is scored for what it is worth."""
        if not passage.strip() or not question.strip():
            return Answer("")
        messages = [
            {"role": "system", "content": self._instruction},
            {"role": "user", "content": f"Passage: {passage}\n\nQuestion: {question}"},
        ]
        with self.errors():
            reply = await self.client.chat.completions.create(
                model=self.model, messages=messages, extra_body=self._options
            )
        text = re.sub(r"(?s)^\s*<think>.*?(</think>|$)", "", reply.choices[0].message.content or "")
        text = text.strip().rstrip(".").strip("\"'`*\u201c\u201d").rstrip(".").strip()
        if not text and reply.choices[0].finish_reason == "length":
            raise Problem(f"{self.model} used up its tokens before it answered; raise qa.options.max_tokens")
        return Answer("" if text.casefold() == self._abstention else text)
