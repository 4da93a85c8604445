"""Question audio and its manifest, for any SpeechSquad client."""

import shutil

from speechsquad.config import Config, UserPath
from speechsquad.data.manifest import Recording, manifest_of, write_manifest
from speechsquad.errors import Problem
from speechsquad.results.folders import Run
from speechsquad.tasks.parts.questions import load_questions


def voice(config: Config, run: Run, output: UserPath | None) -> None:
    if manifest_of(config.data):
        raise Problem("task=voice makes recordings and their manifest, and takes none")
    manifest = (output or run.folder) / "questions.jsonl"
    if manifest.exists():
        raise Problem(f"{manifest} exists already; remove it, or choose another task.output")
    chosen, folder = load_questions(config), manifest.with_name("audio")
    folder.mkdir(parents=True, exist_ok=True)
    cached = chosen.recordings(chosen.questions[: config.questions])
    copies = {id: Recording(shutil.copyfile(r.path, folder / r.path.name), r.voice) for id, r in cached.items()}
    write_manifest(manifest, copies)
    print(f"{len(copies)} questions from {chosen.label}: {manifest}")
