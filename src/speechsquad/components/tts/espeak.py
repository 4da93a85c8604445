"""The eSpeak NG program."""

import re
import shutil
import subprocess
from collections.abc import Iterator

from speechsquad.audio import Samples
from speechsquad.errors import Problem
from speechsquad.intake import Intake


class Espeak:
    rate_hz, device = 22_050, "cpu"

    def __init__(self, voice: str, words_per_minute: int) -> None:
        if not shutil.which("espeak-ng"):
            raise Problem("espeak-ng is not installed; run: apt-get install espeak-ng, or brew install espeak-ng")
        self._command = ["espeak-ng", "--stdin", "--stdout", "-b", "1", "-v", voice, "-s", str(words_per_minute)]
        program = subprocess.check_output(["espeak-ng", "--version"], text=True).partition("Data at")[0].strip()
        self.version = f"{voice} of {program}"

    def speak(self, text: str) -> Iterator[Samples]:
        # It would take [[this]] for phonemes, and a control character for a command.
        plain = re.sub(r"\[(?=\[)|[\x00-\x1f]", " ", text)
        result = subprocess.run(self._command, input=plain.encode(), capture_output=True)
        if result.returncode:
            raise Problem(f"espeak-ng failed: {result.stderr.decode(errors='replace').strip()}")
        yield from Intake(None, None, self.rate_hz).whole(result.stdout)
