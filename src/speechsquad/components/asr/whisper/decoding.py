"""Greedy decoding that checks several likely tokens in one call, and notices when it has gone wrong."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from tokenizers import Tokenizer

from speechsquad.components.asr.whisper.hints import Hints
from speechsquad.components.asr.whisper.window import Floats, Window
from speechsquad.components.work import Steps, Work

MAX_TOKENS, TOKENS_PER_S, SPARE_TOKENS = 224, 9, 12
LOOKAHEAD = 3  # tokens taken from a draft or the passage after a mismatch
LOOP_TOKENS, LOOP_REPEATS = 12, 3
# Speech has 3 to 4 tokens a second, and at its true end the end token leads by 6 or more.
FEW_TOKENS_PER_S, CLEAR_END_LEAD = 2, 3
# OpenAI's rule: no speech where the model says so and is also unsure of the words that it found.
NO_SPEECH_PROBABILITY, UNSURE_LOG_PROBABILITY = 0.6, -1.0
# Told to expect a question, Whisper may make one up from a word or two. A token that it heard averages -0.2.
INVENTED_LOG_PROBABILITY = -1.2


class Network(Protocol):
    def encode(self, window: Window) -> Work[Any]: ...

    def cache(self, places: int) -> Any:
        """For that many tokens. Lowering its `length` forgets some."""

    def decode(self, audio: Any, cache: Any, tokens: list[int], scored: list[int]) -> Steps[Floats]:
        """Append `tokens` to the cache, and return the logits that follow those at the indices `scored`."""


@dataclass(frozen=True)
class Decoded:
    tokens: list[int]
    derailed: bool = False  # it looped, or seems to have made its words up or stopped before the speech did


class Decoder:
    def __init__(self, network: Network, tokenizer: Tokenizer, folder: Path) -> None:
        generation = json.loads((folder / "generation_config.json").read_bytes())
        token = tokenizer.get_vocab()
        language = ["<|en|>", "<|transcribe|>"] if generation.get("is_multilingual") else []
        self._network = network
        self._start = [token[name] for name in ("<|startoftranscript|>", *language, "<|notimestamps|>")]
        self._end, self._previous_text = token["<|endoftext|>"], token["<|startofprev|>"]
        self._no_speech = token.get("<|nocaptions|>") or token["<|nospeech|>"]
        self._never = np.array([t for t in generation.get("suppress_tokens") or [] if t < self._end], int)
        self._never_first = generation["begin_suppress_tokens"]

    def decode(self, audio: Any, seconds: float, hints: Hints | None, drafts: Sequence[list[int]]) -> Steps[Decoded]:
        """A drafted token is kept only if it is the one that would have been chosen anyway.

        The first of `drafts` is tried from its start; any may supply what follows the last token chosen.
        """
        limit = min(MAX_TOKENS, SPARE_TOKENS + int(TOKENS_PER_S * seconds))
        known = ([self._previous_text, *hints.prompt] if hints else []) + self._start
        cache = self._network.cache(len(known) + limit)
        tokens: list[int] = []
        trial = drafts[0][: limit - 1] if drafts else []
        scored = [len(known) - len(self._start), *range(len(known) - 1, len(known) + len(trial))]
        opening, *rows = yield from self._network.decode(audio, cache, known + trial, scored)
        doubtful = _log_probability(opening, self._no_speech) > np.log(NO_SPEECH_PROBABILITY)
        log_probabilities = []
        while True:
            for logits, drafted in zip(rows, [*trial, None], strict=True):
                allowed = self._allowed(logits, tokens, hints)
                chosen = int(allowed.argmax())
                log_probabilities.append(_log_probability(logits, chosen))
                if chosen != self._end:
                    tokens.append(chosen)
                if (cut := before_loop(tokens)) is not None or chosen == self._end or len(tokens) >= limit:
                    sureness = float(np.mean(log_probabilities))
                    if doubtful and sureness < UNSURE_LOG_PROBABILITY:
                        return Decoded([])
                    invented = hints is not None and sureness < INVENTED_LOG_PROBABILITY
                    unfinished = chosen != self._end or _stopped_short(allowed, len(tokens), seconds)
                    return Decoded(tokens[:cut], derailed=invented or unfinished)
                if chosen != drafted:
                    break
            cache.length = len(known) + len(tokens) - 1
            trial = continuation(tokens, drafts)[: limit - len(tokens)]
            fed = [tokens[-1], *trial]
            rows = list((yield from self._network.decode(audio, cache, fed, list(range(len(fed))))))

    def _allowed(self, logits: Floats, tokens: list[int], hints: Hints | None) -> Floats:
        """The logits of the text tokens and, last, of the end."""
        logits = logits[: self._end + 1].copy()
        logits[self._never] = -np.inf
        if not tokens:
            logits[self._never_first] = -np.inf
        if hints:
            hints.favour(logits, tokens[-1] if tokens else None)
        return logits


def _stopped_short(allowed: Floats, tokens: int, seconds: float) -> bool:
    return tokens < FEW_TOKENS_PER_S * seconds and allowed[-1] - allowed[:-1].max() < CLEAR_END_LEAD


def continuation(tokens: list[int], drafts: Sequence[list[int]]) -> list[int]:
    """What follows the last token in a draft; by preference, where the token before it matches too."""
    for draft in drafts:
        if places := [index for index, token in enumerate(draft[:-1]) if token == tokens[-1]]:
            best = max(places, key=lambda index: draft[max(0, index - 1) : index + 1] == tokens[-2:])
            return draft[best + 1 : best + 1 + LOOKAHEAD]
    return []


def before_loop(tokens: list[int]) -> int | None:
    """If the tokens end in one run said over and over, how many there are up to the end of its first saying."""
    for period in range(1, len(tokens) // LOOP_REPEATS + 1):
        repeats = max(LOOP_REPEATS, -(-LOOP_TOKENS // period))
        if tokens[-period * repeats :] == tokens[-period:] * repeats:
            return len(tokens) - period * (repeats - 1)
    return None


def _log_probability(logits: Floats, token: int) -> float:
    top = logits.max()
    return float(logits[token] - top - np.log(np.exp(np.maximum(logits - top, -30)).sum()))
