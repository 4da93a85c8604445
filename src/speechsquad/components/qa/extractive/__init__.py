"""Any extractive reader in the transformers format: on ONNX Runtime, or batched for half precision and GPUs."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from tokenizers import Tokenizer

from speechsquad.components import Precision, models, runtime
from speechsquad.components.devices import use_device
from speechsquad.components.qa import Answer
from speechsquad.components.qa.extractive.spans import best_span
from speechsquad.components.work import Steps, steps
from speechsquad.errors import Problem

MAX_QUESTION_TOKENS = 64


class _OnnxNetwork(runtime.Session):
    def logits(self, ids: Any, segments: Any) -> Any:
        """(2, tokens): of the answer's start, and of its end."""
        tokens = {"ids": ids[None], "segments": segments[None]}
        return self.run({name: tokens[name] for name in self.inputs})[0]


class ExtractiveReader:
    def __init__(
        self,
        model: str,
        window_tokens: Annotated[int, Field(ge=128, le=512)] = 384,
        stride_tokens: Annotated[int, Field(ge=0)] = 128,
        max_answer_tokens: Annotated[int, Field(ge=1, le=512)] = 30,
        device: str = "cpu",
        precision: Precision | None = None,
        threads: int = 1,
    ) -> None:
        if stride_tokens > window_tokens - MAX_QUESTION_TOKENS - 32:
            raise Problem(f"qa.stride_tokens must be {MAX_QUESTION_TOKENS + 32} or more below qa.window_tokens")
        self.device, self.precision = device, models.precision_on(device, precision)
        if device == "cpu" and self.precision in ("int8", "float32"):
            source = models.converted(model, f"{__name__}.convert", self.precision)
            self._network: Any = _OnnxNetwork(source.folder / "reader.onnx", threads)
            self._tokenizer = Tokenizer.from_file(str(source.folder / "tokenizer.json"))
        else:
            from transformers import AutoTokenizer

            from speechsquad.components.qa.extractive.batched import BatchedNetwork

            self.device, source = use_device(device), models.fetch(model)
            self._network = BatchedNetwork(source.folder, device, self.precision, threads)
            self._tokenizer = AutoTokenizer.from_pretrained(source.folder).backend_tokenizer
        self.version = source.version
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # a "</s>" in the passage is text
        self._window, self._stride, self._max_answer = window_tokens, stride_tokens, max_answer_tokens

    def read(self, question: str, passage: str) -> Steps[Answer]:
        pair = self._tokenizer.encode(question.strip(), passage)
        parts = np.array([-1 if part is None else part for part in pair.sequence_ids])
        asked, inside = np.flatnonzero(parts == 0), np.flatnonzero(parts == 1)
        if not len(asked) or not len(inside):
            return Answer("")
        ids, segments = np.array(pair.ids), np.array(pair.type_ids)
        before = np.setdiff1d(np.arange(inside[0]), asked[MAX_QUESTION_TOKENS:])
        after = np.arange(inside[-1] + 1, len(parts))
        room = self._window - len(before) - len(after)

        # As BERT's authors score it: the best span of any window, against the lowest no-answer score of any.
        best, no_answer, first, last = -math.inf, math.inf, 0, 0
        for offset in range(0, max(1, len(inside) - self._stride), room - self._stride):
            if offset:
                yield None
            window = inside[offset : offset + room]
            chosen = np.concatenate([before, window, after])
            logits = yield from steps(self._network.logits(ids[chosen], segments[chosen]))
            no_answer = min(no_answer, float(logits[:, 0].sum()))
            start, end = logits[:, len(before) : len(before) + len(window)]
            if (span := best_span(start, end, self._max_answer)).score > best:
                best, first, last = span.score, window[span.first], window[span.last]
        offsets = pair.offsets
        text = passage[offsets[first][0] : offsets[last][1]].strip() if best >= no_answer else ""
        return Answer(text, 1 / (1 + math.exp(-abs(best - no_answer))))
