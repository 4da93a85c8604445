"""`make test-engines`: the engines that need an environment of their own, and a server that we did not write."""

import json
import os
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.command import run, summary
from tests.support import QUESTIONS, ROOT, broken_promises, spoken, squad_file, wait_until

HERE = Path(__file__).parent
SAID = {"who": "who built the bridge", "when": "when was the bridge opened"}


def prepared(folder, environment, script, rate_hz):
    """Builds the models. The results are the words that ask the two questions, and the variables to run with."""
    (folder / ".envs").symlink_to(ROOT / ".envs")
    np.savez(folder / "clips.npz", **{text: spoken(f"{text}?", rate_hz).samples for text in SAID.values()})
    for id, text in SAID.items():
        (folder / f"{id}.wav").write_bytes(spoken(f"{text}?").wav())
    (folder / "m.jsonl").write_text("".join(f'{{"id": "{id}", "audio_filepath": "{id}.wav"}}\n' for id in SAID))
    # Importing ESPnet downloads these two unless they are there. The small models need neither.
    for name in ("taggers/averaged_perceptron_tagger_eng", "taggers/averaged_perceptron_tagger", "corpora/cmudict"):
        (folder / "nltk" / name).parent.mkdir(parents=True, exist_ok=True)
        zipfile.ZipFile(folder / "nltk" / f"{name}.zip", "w").close()
    env = {"NLTK_DATA": str(folder / "nltk"), "PYTHONPATH": str(HERE)}
    subprocess.run([f".envs/{environment}/bin/python", HERE / script], cwd=folder, env=os.environ | env, check=True)
    data = squad_file(folder, {id: QUESTIONS[id] for id in SAID})
    return (f"data.path={data}", "data.manifest=m.jsonl", "streams=2", "questions=2"), env


@pytest.fixture(scope="module")
def espnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("espnet")
    return folder, *prepared(folder, "espnet", "build_espnet.py", 8000)


def test_espnet_hears_and_speaks_around_our_own_reader(espnet):
    folder, questions, env = espnet
    engines = "asr=espnet", "asr.model=asr.zip", "asr.options.ctc_weight=1.0", "tts=espnet", "tts.model=tts.zip"
    run(folder, "task=check", "task.trained=false", *engines, env=env)
    figures = summary(folder, *engines, *questions, env=env)
    assert (figures["answered"], figures["wer"], figures["f1"]) == (2, 0, 100)
    environment = json.loads((folder / "run/environment.json").read_text())
    assert "espnet" in environment["stage_libraries"]["asr"] and "espnet" not in environment["libraries"]


def test_espnet_names_a_model_that_it_cannot_use(espnet):
    folder, questions, env = espnet
    (folder / "torn.zip").write_text("PK")
    assert "is no packed model" in run(folder, "asr=espnet", "asr.model=torn.zip", *questions, env=env, status=1).stderr


def test_the_emformer_streams(tmp_path):
    questions, env = prepared(tmp_path, "torchaudio", "small_emformer.py", 16000)
    engine = "asr=torchaudio", "asr.bundle=small_emformer.BUNDLE"
    run(tmp_path, "task=check", "task.component=asr", "task.trained=false", *engine, env=env)
    figures = summary(tmp_path, *engine, *questions, "chunk_size=70", env=env)
    assert (figures["answered"], figures["wer"], figures["f1"]) == (2, 0, 100)


def test_the_openai_clients_against_transformers_serve(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def listens():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    command = [Path(sys.executable).with_name("transformers"), "serve", "--host=127.0.0.1", f"--port={port}"]
    with subprocess.Popen([*command, "--device=cpu", "--dtype=float32"]) as server:
        try:
            wait_until(listens)
            url = f"http://127.0.0.1:{port}/v1"
            asr = "asr=openai", f"asr.url={url}", "asr.model=openai/whisper-tiny"
            qa = (
                "qa=openai",
                f"qa.url={url}",
                "qa.model=HuggingFaceTB/SmolLM2-135M-Instruct",
                "qa.options.max_tokens=24",
            )
            assert broken_promises("asr", *asr, trained=False) == broken_promises("qa", *qa, trained=False) == {}
            figures = summary(tmp_path, *asr, *qa, f"data.path={squad_file(tmp_path)}", "streams=1", "questions=5")
        finally:
            server.terminate()
    assert figures["answered"] == 5 and figures["wer"] < 20 and figures["has_answer_f1"] > 10
