"""Kills a process, or fills the disk, at random moments of a sweep; then resumes it, and compares with a clean one.

    unshare --map-root-user --mount python benchmarks/faults.py --trials 4

`disk` mounts a small file system in memory, for which it needs that namespace. Name kinds to run only those.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil
from common import RUN, arguments, head, row

from speechsquad.files import cache_folder, file_digest

SPOKEN = ("streams=2", "questions=3", "chunk_size=100,200,400", "rough.tail_ms=10")
CODED = ("task=reconstruct", "codec=g711,opus6,opus", "task.metrics=[stoi,si_sdr]", "task.pairs=0")
KINDS = {  # the sweep, and a word of the victim's command line
    "runner": (SPOKEN, "run.py"),
    "service": (SPOKEN, "speechsquad.service"),
    "microservice": ((*SPOKEN, "placement=microservices"), "speechsquad.service"),
    "generator": (SPOKEN, "speechsquad.loadgen"),
    "converter": (SPOKEN, "speechsquad.components.converting"),
    "metric": (CODED, "speechsquad.isolation"),
    "parallel_runner": ((*SPOKEN, "runner=parallel"), "run.py"),
    "parallel_job": ((*CODED, "runner=parallel"), "popen_loky"),
    "disk": (SPOKEN, ""),
    "disk_codec": (CODED, ""),
}
STEADY = ("f1", "wer", "questions", "failed", "clips", "stoi", "si_sdr", "bitrate_bps")  # the same in every run
COLD_VOICE = "en_US-john-medium"


class Site:
    """A working folder and a cache, empty but for the models. One voice has yet to be converted."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.cache = folder, folder / "cache"
        (self.cache / "converted").mkdir(parents=True)
        for model in (cache_folder() / "converted").glob("[!.]*"):
            if not (voice := model / "voice.json").exists() or "john" not in voice.read_text():
                (self.cache / "converted" / model.name).symlink_to(model)
        self.env = os.environ | {"SPEECHSQUAD_CACHE": str(self.cache), "TMPDIR": str(folder), "MLFLOW_TRACKING_URI": ""}

    def start(self, name: str, words: tuple[str, ...]) -> subprocess.Popen[str]:
        voices = [f"data.voices=[{COLD_VOICE}]"] * ("task=reconstruct" not in words)
        command = [*RUN, "-m", *words, *voices, "resume=true", f"hydra.sweep.dir=outputs/{name}"]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    def processes(self, word: str = "") -> list[psutil.Process]:
        """Those that were started here, also if their parent has gone."""
        found = psutil.process_iter(["environ", "cmdline"])
        ours = (p for p in found if (p.info["environ"] or {}).get("SPEECHSQUAD_CACHE") == str(self.cache))
        return [process for process in ours if word in " ".join(process.info["cmdline"] or ())]

    def finished(self, name: str) -> dict[str, dict[str, Any]]:
        runs = {path.parent: json.loads(path.read_text()) for path in self.folder.glob(f"outputs/{name}/*/run.json")}
        ended = {folder: run for folder, run in runs.items() if run["status"] == "FINISHED"}
        return {f.name: run | json.loads((f / "summary.json").read_text()) for f, run in ended.items()}

    def cached(self) -> dict[Path, str]:
        """What later runs would read, of the kinds that are the same each time that they are made."""
        files = (path for kind in ("questions", "channel", "converted") for path in self.cache.glob(f"{kind}/**/*.*"))
        named = {path.relative_to(self.cache): path for path in files}
        return {name: file_digest(path) for name, path in named.items() if "/." not in str(name)}

    def unfinished_in_mlflow(self) -> int:
        """Points that a comparison would show with some of their figures."""
        from mlflow import MlflowClient

        client = MlflowClient(f"sqlite:///{self.folder}/outputs/mlflow.db")
        runs = client.search_runs([client.get_experiment_by_name("speechsquad").experiment_id])
        return sum(run.info.status == "RUNNING" and bool(run.data.metrics) for run in runs)


def clean(words: tuple[str, ...]) -> tuple[dict[str, Any], dict[Path, str], float]:
    with tempfile.TemporaryDirectory() as folder:
        site, began = Site(Path(folder)), time.monotonic()
        errors = (process := site.start("clean", words)).communicate()[1]
        if process.returncode:
            sys.exit(errors[-2000:])
        return _steady(site.finished("clean")), site.cached(), time.monotonic() - began


def trial(kind: str, reference: tuple[Any, Any, float], draws: random.Random) -> Counter[str]:
    (words, victim), (figures, cached, took_s) = KINDS[kind], reference
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not victim:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m", "none", folder], check=True)
            stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
        site = Site(folder)
        process = site.start("first", words)
        time.sleep(draws.uniform(0, took_s) if kind != "converter" else 0)
        hit = _kill(site, process, victim, draws) if victim else _fill(folder, process, draws)
        errors = ""
        with suppress(subprocess.TimeoutExpired):  # an orphan would hold the pipe open
            process.wait(10 * took_s)
            errors = process.communicate(timeout=5)[1]
        time.sleep(1)
        orphans, before = site.processes(), site.finished("first")
        for orphan in orphans:
            print("Orphan:", *orphan.info["cmdline"], file=sys.stderr)
            orphan.kill()
        (folder / "ballast").unlink(missing_ok=True)
        errors += site.start("second", words).communicate()[1]
        after = site.finished("second")
        whole = [name for name, run in before.items() if not run["failed"] and not run.get("lost_workers")]
        if "Traceback" in errors:
            print(errors[-3000:], file=sys.stderr)
        return Counter(
            {
                "Struck": hit,
                "Orphans": len(orphans),
                "Points kept": len(whole),
                "Points lost": sum(not after.get(name, {}).get("resumed_from") for name in whole),
                "Wrong after resuming": _steady(after) != figures,
                "Corrupt in the cache": sum(cached.get(name) != found for name, found in site.cached().items()),
                "Half in MLflow": site.unfinished_in_mlflow(),
                "Tracebacks": "Traceback" in errors,
            }
        )


def _kill(site: Site, sweep: subprocess.Popen[str], word: str, draws: random.Random) -> bool:
    while sweep.poll() is None:
        if found := site.processes(word):
            time.sleep(draws.random())
            with suppress(psutil.NoSuchProcess):
                draws.choice(found).kill()
                return True
        time.sleep(0.02)
    return False


def _fill(folder: Path, sweep: subprocess.Popen[str], draws: random.Random) -> bool:
    """All but a little, so that a write is cut off midway."""
    with (folder / "ballast").open("wb") as ballast, suppress(OSError):
        os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(folder).free - draws.randrange(100_000))
    return sweep.poll() is None


def _steady(runs: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {name: [round(run[key], 9) for key in STEADY if key in run] for name, run in runs.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("kinds", nargs="*", help=", ".join(KINDS))
    parser.add_argument("--trials", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    args, _ = arguments(parser, __doc__)
    references, totals, draws = {}, Counter(), random.Random(args.seed)
    for kind in args.kinds or KINDS:
        if (words := KINDS[kind][0]) not in references:
            references[words] = clean(words)
        counts = Counter()
        for _ in range(args.trials):
            counts.update(trial(kind, references[words], draws))
        if not totals:
            head(["Fault", *counts])
        row(kind, *map(int, counts.values()))
        totals.update(counts)
    sys.exit(any(count for name, count in totals.items() if name not in ("Struck", "Points kept")))
