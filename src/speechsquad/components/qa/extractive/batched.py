"""A reader's network on PyTorch, for a GPU: the windows of many questions in one call."""

from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from speechsquad.components import torching
from speechsquad.components.work import Batched, Steps


class BatchedNetwork:
    def __init__(self, folder: Path, device: str, precision: str, threads: int) -> None:
        kind, purpose = "AutoModelForQuestionAnswering", "question answering"
        self._model = torching.pretrained(kind, folder, device, precision, threads, purpose)

    def logits(self, ids: Any, segments: Any) -> Steps[Any]:
        return (yield Batched(self._run, (ids, segments), exclusive=self._model.device.type != "cpu"))

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def _run(self, windows: list[tuple[Any, Any]]) -> list[Any]:
        def padded(rows: Any, value: int) -> Any:
            return pad_sequence([torch.from_numpy(row) for row in rows], True, value).to(self._model.device)

        config, (ids, segments) = self._model.config, zip(*windows, strict=True)
        inputs = {
            "input_ids": padded(ids, config.pad_token_id or 0),
            "attention_mask": padded([i >= 0 for i in ids], 0),
        }
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = padded(segments, 0)
        result = self._model(**inputs)
        logits = torch.stack([result.start_logits, result.end_logits], 1).float().cpu().numpy()
        return [row[:, : len(window)] for row, window in zip(logits, ids, strict=True)]
