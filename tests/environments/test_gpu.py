"""What runs on a GPU, against the same on the CPU."""

import json
from functools import partial

import numpy as np
import pytest
import torch

from speechsquad.audiofiles import read_audio
from speechsquad.components.speaker import speaker_model
from speechsquad.config import CtcRecipe
from speechsquad.data.corpus import SAMPLE
from speechsquad.metrics.reconstruction import si_sdr
from speechsquad.probes.ctc import Example, Probe
from speechsquad.probes.training import Training
from speechsquad.tasks.parts.coding import codec_loader
from tests.command import summary
from tests.support import composed

CLIPS = sorted(SAMPLE.glob("*.flac"))[::4]
DEVICES = "cpu", "cuda"


def outcomes(folder, field):
    records = map(json.loads, (folder / "run/requests.jsonl").read_text().splitlines())
    return {record["id"]: record[field] for record in records}


def share_alike(tmp_path, field, first, second):
    for name, words in (("first", first), ("second", second)):
        (tmp_path / name).mkdir()
        assert summary(tmp_path / name, "task=accuracy", *words)["valid"]
    one, other = outcomes(tmp_path / "first", field), outcomes(tmp_path / "second", field)
    assert len({*one.values()}) > 10
    return np.mean([one[id] == other[id] for id in one])


@pytest.mark.parametrize(("precision", "least"), [("float32", 1), ("float16", 0.95), ("bfloat16", 0.85)])
@pytest.mark.parametrize(
    ("stage", "field", "task"), [("asr", "transcript", "questions=64"), ("qa", "typed_answer", "task.spoken=false")]
)
def test_a_batched_stage_gives_what_the_cpu_gives(tmp_path, stage, field, task, precision, least):
    cpu, gpu = ([task, f"placement.{stage}.precision={p}"] for p in ("float32", precision))
    assert share_alike(tmp_path, field, cpu, [*gpu, f"placement.{stage}.device=cuda"]) >= least


@pytest.mark.parametrize("name", ["transformers", "wav2vec2"])
def test_a_recognizer_of_transformers_gives_what_the_cpu_gives(tmp_path, name):
    words = f"asr={name}", "questions=24", "placement.asr.precision=float32"
    assert share_alike(tmp_path, "transcript", words, [*words, "placement.asr.device=cuda"]) == 1


@pytest.mark.parametrize("apart", [False, True])
def test_the_main_job_names_the_gpu(tmp_path, apart):
    figures = summary(tmp_path, "placement=cuda", f"placement.asr.process={apart}", "streams=8", "questions=24")
    assert figures["asr_device"] == figures["qa_device"] == f"cuda:0 ({torch.cuda.get_device_name()})"
    assert not figures["failed"] and figures["wer"] < 15


def codecs(*words, needs_audio):
    return [codec_loader(composed(*words, f"placement.codec.device={d}"), needs_audio)().codec for d in DEVICES]


def test_mimi_gives_the_codes_and_the_audio_of_the_cpu():
    cpu, gpu = codecs("codec=mimi32", needs_audio=True)
    pairs = [(cpu.encode(audio), gpu.encode(audio)) for audio in map(read_audio, CLIPS)]
    assert np.mean([np.mean(one["codes"] == other["codes"]) for one, other in pairs]) > 0.995
    assert si_sdr(cpu.decode(pairs[0][0]), gpu.decode(pairs[0][0])) > 80


@pytest.mark.parametrize("name", ["whisper", "wav2vec2"])
def test_an_encoder_gives_the_latents_of_the_cpu(name):
    cpu, gpu = (codec.encode(read_audio(CLIPS[0]))["latents"] for codec in codecs(f"codec={name}", needs_audio=False))
    assert np.linalg.norm(gpu - cpu) / np.linalg.norm(cpu) < 5e-5


def test_a_speaker_model_gives_the_vector_of_the_cpu():
    cpu, gpu = (speaker_model("resemblyzer", device)[1](read_audio(CLIPS[0]).samples) for device in DEVICES)
    assert np.linalg.norm(gpu - cpu) < 5e-5


def test_the_probe_learns_as_on_the_cpu_and_resumes_exactly(tmp_path):
    random, recipe = np.random.default_rng(0), partial(CtcRecipe, units=64, layers=2, batch_size=4, patience=9)
    inputs = [random.normal(size=(frames, 32)).astype("f4") for frames in range(600, 616)]
    data = [Example("".join(random.choice([*"abc "], 200)), len(x), x.copy) for x in inputs]

    def losses(name, device, epochs):
        torch.manual_seed(0)
        probe = Probe(32, 64, 2, "abc ").to(device)
        training = Training(probe, recipe(learning_rate=0.001, max_epochs=epochs), 0, tmp_path / name)
        training.run(data[4:], data[:4], len)
        return [row["dev_loss"] for row in training.curves]

    straight = losses("straight", "cuda", 4)
    assert losses("stopped", "cuda", 2) == straight[:2] and losses("stopped", "cuda", 4) == straight
    assert losses("cpu", "cpu", 4) == pytest.approx(straight, rel=1e-3) and straight[-1] < straight[0]
