"""What several test files need: the command, spoken text, and servers that follow a script."""

import contextlib
import functools
import itertools
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest

from speechsquad import wire
from speechsquad.audio import Audio
from tests.command import start

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
PASSAGE = (
    "The Karsovia Bridge crosses the river Elm at the town of Dunmere. It was built by Ada Whitlock, and it was "
    "opened in 1932. A flood damaged its eastern pier in 1954."
)
QUESTIONS = {
    "who": ("Who built the bridge?", ["Ada Whitlock"]),
    "when": ("When was the bridge opened?", ["1932"]),
    "built": ("Who built the river bridge?", ["Ada Whitlock"]),
    "opened": ("When was the river bridge opened?", ["1932"]),
    "none": ("What colour is the mayor's car?", []),
}


def shared(relative):
    if not (SHARED / relative).exists():
        pytest.skip(f"needs ../shared/{relative}, which is not part of the repository")
    return SHARED / relative


def squad_file(folder, questions=QUESTIONS, passage=PASSAGE):
    qas = [
        {"id": id, "question": text, "answers": [{"text": answer} for answer in answers]}
        for id, (text, answers) in questions.items()
    ]
    path = folder / "squad.json"
    path.write_text(json.dumps({"data": [{"title": "Bridge", "paragraphs": [{"context": passage, "qas": qas}]}]}))
    return path


@functools.cache
def piper(voice="en_US-john-medium"):
    from speechsquad.components.tts.piper import Piper

    return Piper(voice, threads=2)


@functools.cache
def spoken(text, rate_hz=16000):
    return Audio(np.concatenate(list(piper().speak(text))), piper().rate_hz).at(rate_hz)


def mlflow_runs(folder):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{folder}/outputs/mlflow.db")
    experiment = client.get_experiment_by_name("speechsquad").experiment_id
    return client, {found.info.run_name: found for found in client.search_runs([experiment])}


def composed(*words):
    from hydra import compose, initialize_config_dir
    from omegaconf import OmegaConf

    from speechsquad.config import Config, validated

    with initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        return validated(Config, OmegaConf.to_container(compose("config", [*map(str, words)]), resolve=True))


def performed(folder, *words):
    """The task in this process, with no MLflow. The result is its run."""
    from speechsquad.config import bound
    from speechsquad.results.folders import Run

    config, run = composed(*words), Run(folder=folder, name=" ".join(map(str, words)), experiment="test", params={})
    run.begin()
    with run.recording():
        run.write_summary(bound("task", config.task, config=config, run=run)())
    return run


def engine(stage, *words):
    from speechsquad.service.engines import engine_loader

    return engine_loader(composed(*words), stage)()


def broken_promises(stage, *words, trained=True):
    from speechsquad.tasks.check import faults_of

    found = faults_of(stage, engine(stage, *words), trained, workers=2)
    assert len(found) >= 2
    return {name: fault for name, fault in found.items() if fault}


@contextlib.contextmanager
def served(folder, *words, env=None):
    """`task=serve` on a free port, which the process's `address` has."""
    with start(folder, "task=serve", "task.port=0", "hydra.run.dir=served", *words, env=env) as process:
        threading.Thread(target=process.stderr.read, daemon=True).start()
        try:
            process.address = process.stdout.readline().split()[-1]
            yield process
        finally:
            process.terminate()
            assert process.wait(30) == 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def scripted(handler, streams=64, options=(), credentials=None):
    """A server on loopback whose `handler(requests, context)` yields the responses. Gives its address."""
    method = grpc.stream_stream_rpc_method_handler(handler, wire.Request.FromString, wire.Response.SerializeToString)
    handlers = [grpc.method_handlers_generic_handler(wire.SERVICE, {wire.METHOD: method})]
    server = grpc.server(ThreadPoolExecutor(streams), handlers, options=options)
    port = (
        server.add_secure_port("127.0.0.1:0", credentials) if credentials else server.add_insecure_port("127.0.0.1:0")
    )
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(0).wait()


def text(answer="", question="?"):
    return wire.Response(metadata=wire.Meta(squad_question=question, squad_answer=answer))


def sound(ms, level=0.5, dtype="<f4"):
    samples = level * np.cos(np.arange(wire.ANSWER_RATE_HZ * ms // 1000) / 7)
    return wire.Response(audio_content=(samples if dtype == "<f4" else samples * 32767).astype(dtype).tobytes())


def answering(*script):
    """A handler that, after the question, takes each item in turn: a response, or seconds to wait."""

    def handler(requests, context):
        list(requests)
        for item in script:
            if isinstance(item, float):
                time.sleep(item)
            else:
                yield item

    return handler


def short_recordings(folder, count=12, seconds=0.25):
    """The words that choose `count` unanswerable questions with short recordings."""
    questions = {f"q{number}": (f"Who is number {number}?", []) for number in range(count)}
    (folder / "clip.wav").write_bytes(Audio(np.zeros(int(16000 * seconds), "f4"), 16000).wav())
    (folder / "m.jsonl").write_text("".join(f'{{"id": "{id}", "audio_filepath": "clip.wav"}}\n' for id in questions))
    return f"data.path={squad_file(folder, questions)}", f"data.manifest={folder / 'm.jsonl'}"


class Counting:
    """A handler that notes how many calls are open, and answers with `script(that number)`.

    It holds its answers until `together` calls have been open at once, so that their overlap is not left to luck.
    """

    def __init__(self, script, together=1):
        self.script, self.open, self.most, self.calls, self.peers = script, 0, 0, 0, set()
        self._together, self._changed = together, threading.Condition()

    def __call__(self, requests, context):
        with self._changed:
            self.open += 1
            self.most, self.calls = max(self.most, self.open), self.calls + 1
            self.peers.add(context.peer())
            self._changed.notify_all()
        try:
            list(requests)
            with self._changed:
                assert self._changed.wait_for(lambda: self.most >= self._together, 20)
            yield from answering(*self.script(self.open))((), context)
        finally:
            with self._changed:
                self.open -= 1


def held_after_one_answer(until):
    """A handler that keeps a run from ending before the test has set the event `until`."""
    calls = itertools.count()

    def handler(requests, context):
        list(requests)
        assert not next(calls) or until.wait(60)
        yield from (text(), sound(50))

    return handler


def mpirun(ranks):
    if not shutil.which("ompi_info"):
        pytest.skip("needs Open MPI")
    local = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "127.0.0.0/8"]
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", *local, "-n", str(ranks)]
