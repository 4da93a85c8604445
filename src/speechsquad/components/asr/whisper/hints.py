"""What the passage says about the words of a question on it."""

import re
from collections import defaultdict

import numpy as np
from tokenizers import Tokenizer

from speechsquad.components.asr.whisper.window import Floats

# The passage's rarest words help as much as its whole text does, at a third of the cost, and the decoder is not
# tempted to read on from them.
PROMPT_TOKENS = 60
CUE = ". Question:"

# Added to logits. They are small beside the lead of a word that was clearly said, so a question can still contradict
# its passage, as half of SQuAD 2.0's do.
WORD_BONUS, NEXT_WORD_BONUS, SAME_WORD_BONUS = 1.5, 1.0, 4.0
OPENERS, OPENER_BONUS = " What Who When Where Why Which How", 2.5


class Hints:
    def __init__(self, tokenizer: Tokenizer, passage: str) -> None:
        encoded = tokenizer.encode(" " + " ".join(passage.split()), add_special_tokens=False)
        self.tokens: list[int] = encoded.ids
        self.prompt = _rare_words(tokenizer, passage) + tokenizer.encode(CUE, add_special_tokens=False).ids
        self._openers = tokenizer.encode(OPENERS, add_special_tokens=False).ids
        starts = set()
        self._after: dict[int, dict[int, float]] = defaultdict(dict)
        pieces = tokenizer.decode_batch([[token] for token in self.tokens])
        for previous, token, piece in zip([-1, *self.tokens], self.tokens, pieces, strict=False):
            if any(character.isalnum() for character in piece):
                self._after[previous][token] = NEXT_WORD_BONUS if piece.startswith(" ") else SAME_WORD_BONUS
                if piece.startswith(" "):
                    starts.add(token)
        self._starts = np.array(sorted(starts), int)

    def favour(self, logits: Floats, previous: int | None) -> None:
        if previous is None:
            logits[self._openers] += OPENER_BONUS
            return
        logits[self._starts] += WORD_BONUS
        if after := self._after.get(previous):
            logits[list(after)] += list(after.values())


def _rare_words(tokenizer: Tokenizer, passage: str) -> list[int]:
    """In the passage's order. A word is rare if it takes several tokens, or one from late in the vocabulary."""
    words: dict[str, list[int]] = {}
    for word in re.findall(r"\w[\w'\u2019-]*", passage):
        if word.lower() not in words:
            words[word.lower()] = tokenizer.encode(" " + word, add_special_tokens=False).ids
    chosen, room = set(), PROMPT_TOKENS
    for word, tokens in sorted(words.items(), key=lambda item: (len(item[1]) > 1, max(item[1])), reverse=True):
        if len(tokens) <= room:
            chosen.add(word)
            room -= len(tokens)
    return [token for word, tokens in words.items() if word in chosen for token in tokens]
