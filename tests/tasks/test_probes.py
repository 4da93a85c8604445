import shutil

import numpy as np
import pytest
import soundfile
import torch

from speechsquad.config import CtcRecipe
from speechsquad.errors import Problem
from speechsquad.probes import training
from speechsquad.probes.ctc import Example, Probe, repeated
from speechsquad.records import CLIPS, Classified, read_records
from tests.command import summary
from tests.support import mlflow_runs, performed, shared
from tests.toy_codec import toy

pytestmark = pytest.mark.usefixtures("own_cache")
TONES = {"低": 300, "中": 900, "高": 2700}


def tunes(folder, count=60):
    """Chinese transcripts, with a tone for each character. Each clip's label is its first."""
    random, rows = np.random.default_rng(0), ["path,text,label,speaker"]
    folder.mkdir()
    for number in range(count):
        text = "".join(random.choice([*TONES], 3))
        notes = [np.pad(0.3 * np.sin(np.arange(960) * TONES[letter] / 16000 * 2 * np.pi), 320) for letter in text]
        soundfile.write(folder / f"{number}.wav", np.concatenate(notes) + random.normal(0, 0.01, 4800), 16000)
        rows.append(f"{number}.wav,{' '.join(text)},{text[0]},s{number % 10}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return "corpus=labels", f"corpus.path={folder}", "placement.workers=1"


def test_chinese_is_learnt_and_its_curves_are_in_mlflow(tmp_path):
    words = (
        "task=ctc_small",
        "codec=logmel",
        *tunes(tmp_path / "c"),
        "task.recipe.units=32",
        "task.recipe.max_epochs=15",
    )
    soundfile.write(tmp_path / "c/brief.wav", np.ones(200) / 9, 16000)
    with (tmp_path / "c/labels.csv").open("a") as table:
        table.write("\nbrief.wav,高高高,高,s1")
    figures = summary(tmp_path, *words, "task.recipe.learning_rate=0.01")
    assert figures["cer"] < 10 and "wer" not in figures and figures["test_groups_in_train"] == 0
    assert sum(figures[f"{split}_too_short"] for split in ("train", "dev", "test")) == 1
    client, runs = mlflow_runs(tmp_path)
    curve = client.get_metric_history(next(iter(runs.values())).info.run_id, "dev_loss")
    assert [point.step for point in curve] == [*range(1, figures["epochs"] + 1)]
    assert min(curve, key=lambda point: point.value).step == figures["best_epoch"]


def test_nothing_is_learnt_from_noise_and_more_epochs_go_on_from_the_last(tmp_path):
    words = "task=ctc_small", *toy(), *tunes(tmp_path / "c"), "task.recipe.units=8"
    assert performed(tmp_path / "1", *words, "task.recipe.max_epochs=2").summary()["cer"] > 40
    again = performed(tmp_path / "2", *words, "task.recipe.max_epochs=3").summary()
    assert (again["resumed_epochs"], again["epochs"], again["encoded_now"]) == (2, 3, 0)


def test_a_wrong_downsample_rate_is_named(tmp_path):
    with pytest.raises(Problem, match=r"15 frames came for 0\.30 s, from a codec at 100 Hz"):
        performed(tmp_path / "run", "task=ctc_small", *toy("downsample_rate=160"), *tunes(tmp_path / "c"))


@pytest.mark.parametrize(("rate_hz", "frames"), [(12.5, 100), (50, 100), (75, 150), (21.5, 129), (49.9, 199)])
def test_frames_are_repeated_to_50_hz_or_more(rate_hz, frames):
    assert len(repeated(np.zeros((int(2 * rate_hz) + 1, 3)), rate_hz, 2)) == frames


def examples(count):
    random = np.random.default_rng(0)
    inputs = [random.normal(size=(5 + number, 3)).astype("f4") for number in range(count)]
    return [Example("aab"[: 1 + len(x) % 3], len(x), x.copy) for x in inputs]


def test_the_probe_is_a_bilstm_that_reads_no_padding():
    probe, batch = Probe(3, 4, 2, "ab"), examples(3)
    theirs = torch.nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True)
    for suffix, layers in (("", probe.onward), ("_reverse", probe.back)):
        for index, layer in enumerate(layers):
            theirs.load_state_dict({k[:-1] + f"{index}{suffix}": v for k, v in layer.state_dict().items()}, False)
    alone = probe.output(theirs(torch.from_numpy(batch[0].load()))[0]).log_softmax(1)
    assert torch.allclose(probe(batch)[0, :5], alone, atol=1e-6)


def test_training_that_is_stopped_inside_an_epoch_ends_as_if_it_had_not_been(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    recipe, data = CtcRecipe(units=4, layers=1, batch_size=2, learning_rate=0.01, max_epochs=3, patience=9), examples(8)
    loads = iter(range(13))

    def trained(name, train):
        torch.manual_seed(0)
        going = training.Training(Probe(3, 4, 1, "ab"), recipe, 0, tmp_path / name)
        going.run(train, data[:2], len)
        return going.curves

    with pytest.raises(StopIteration):
        trained("stopped", [Example(e.text, e.frames, lambda e=e: e.load() + 0 * next(loads)) for e in data])
    assert trained("stopped", data) == trained("straight", data)


def test_digits_are_told_apart_across_speakers_and_shuffled_ones_are_not(tmp_path):
    words = "task=classify", "corpus=labels", f"corpus.path={shared('data/fsdd')}", "corpus.label=digit", "codec=logmel"
    words += "corpus.clips=400", "task.recipe.standardize=true", "task.recipe.learning_rate=0.01"
    real, shuffled = (performed(tmp_path / s, *words, f"task.shuffle_labels={s}").summary() for s in ("false", "true"))
    assert real["accuracy"] > 25 and shuffled["accuracy"] < 16 and real["majority_accuracy"] < 15
    assert (real["split_by"], real["groups_in_several_folds"], real["folds"], real["classes"]) == ("group", 0, 5, 10)


def test_the_corpus_own_folds_are_used_when_asked_for_and_their_leak_is_counted(tmp_path):
    words = "task=classify", "codec=logmel", *tunes(tmp_path / "c"), "task.recipe.epochs=2"
    head, *rows = (tmp_path / "c/labels.csv").read_text().splitlines()
    (tmp_path / "c/labels.csv").write_text(
        "\n".join([f"{head},Fold", *(f"{r},{n // 20}.0" for n, r in enumerate(rows))])
    )
    own = performed(tmp_path / "own", *words, "task.folds=corpus")
    assert (own.summary()["folds"], own.summary()["groups_in_several_folds"]) == (3, 10)
    assert {r.fold for r in read_records(own.folder / CLIPS, Classified) if r.id == "25.wav"} == {"1"}
    first, second = (performed(tmp_path / name, *words).summary() for name in "ab")
    assert first["groups_in_several_folds"] == 0 and first["macro_f1"] == second["macro_f1"]


def test_labels_that_differ_only_in_case_are_refused(tmp_path):
    words = tunes(tmp_path / "c", 2)
    shutil.copy(tmp_path / "c/0.wav", tmp_path / "c/2.wav")
    (tmp_path / "c/labels.csv").write_text("path,label\n0.wav,Dog\n1.wav,cat\n2.wav,dog\n")
    with pytest.raises(Problem, match=r"(?i)'dog' and 'dog'"):
        performed(tmp_path / "run", "task=classify", *words)
