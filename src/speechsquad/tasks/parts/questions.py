"""The questions and the audio that a config asks for, with the words that a result uses for them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from speechsquad.audio import Audio, joined
from speechsquad.config import Config, Data
from speechsquad.data import squad
from speechsquad.data.manifest import Recording, manifest_of, read_manifest
from speechsquad.data.squad import Question
from speechsquad.data.voicing import Speaker, voiced
from speechsquad.files import cache_folder, digest, download, file_digest
from speechsquad.processes import usable_cores
from speechsquad.tasks.parts.channel import CHANNEL_SETTINGS, Channel

SQUAD_URL = "https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v2.0.json"
SQUAD_SHA256 = "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8"
SQUAD_CONTENT = "ae0adaa4e0cdaef2"  # of its ids, texts and answers, by which a copy in any form is known
DATA_SETTINGS = ("data.name", "data.path")


@dataclass(frozen=True)
class QuestionSet:
    label: str
    questions: list[Question]  # in the seed's order; with a manifest, only those that it lists
    voices: list[str]
    manifest: dict[str, Recording] | None
    channel: Channel

    def settings(self, spoken: bool = True) -> tuple[str, ...]:
        """Those that bear on a result."""
        voices = ["data.voices"] * (self.manifest is None)
        return *DATA_SETTINGS, "data.manifest", *[*voices, *CHANNEL_SETTINGS] * spoken

    def recordings(self, questions: Sequence[Question]) -> dict[str, Recording]:
        if self.manifest is None:
            return self.channel.passed(voiced(questions, self.voices, speaker, usable_cores()))
        return self.channel.passed({question.id: self.manifest[question.id] for question in questions})


def load_questions(config: Config) -> QuestionSet:
    channel, manifest = Channel(config), None
    label, questions = read_data(config.data)
    if path := manifest_of(config.data):
        manifest = read_manifest(path, {question.id for question in questions})
        questions = [question for question in questions if question.id in manifest]
    return QuestionSet(label, squad.in_seeded_order(questions, config.seed), config.data.voices, manifest, channel)


def read_data(data: Data) -> tuple[str, list[Question]]:
    if data.path is None and data.name == "sample":
        return "built-in sample, model-written: NOT SQuAD", squad.read_squad(squad.SAMPLE)
    remedy = "Get the file from that address, and give it as data.path=FILE."
    path = data.path or download(SQUAD_URL, SQUAD_SHA256, cache_folder() / "data" / "dev-v2.0.json", remedy)
    return _labelled(path, path.is_file() and file_digest(path))


@lru_cache(maxsize=1)  # for the next point of a sweep
def _labelled(path: Path, _content: object) -> tuple[str, list[Question]]:
    questions = squad.read_squad(path)
    content = digest(sorted(map(_essence, questions)))
    official = content == SQUAD_CONTENT or hashlib.sha256(path.read_bytes()).hexdigest() == SQUAD_SHA256
    return "SQuAD 2.0 dev" if official else f"{path.name} ({len(questions)} questions, content {content})", questions


def _essence(question: Question) -> tuple[str, str, list[str]]:
    text = " ".join(f"{question.text} {question.passage}".split())
    return question.id, text, sorted({answer.strip() for answer in question.answers})


def speaker(voice: str) -> Speaker:
    from speechsquad.components.tts.piper import Piper

    piper = Piper(voice, stream=False)
    return lambda text: Audio(joined(piper.speak(text)), piper.rate_hz)
