"""How well a recognizer can be trained on a codec's latents."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from filelock import FileLock

from speechsquad.audio import Samples
from speechsquad.components.codec.store import Store
from speechsquad.components.devices import use_device
from speechsquad.config import Config, Corpus, CtcRecipe
from speechsquad.data.corpus import Clip, read_corpus
from speechsquad.errors import Problem
from speechsquad.files import cache_folder, digest, write_whole
from speechsquad.metrics import Figures
from speechsquad.metrics.clips import coding_figures, is_unspaced, transcript_figures
from speechsquad.records import CLIPS, CURVES, Transcribed, write_records
from speechsquad.results.folders import Run
from speechsquad.service.engines import workers
from speechsquad.tasks.parts.coding import codec_loader, corpus_of, labels_of, probe_inputs

HELD_OUT_SHARE = 0.1
RECIPE = 1  # raise it with any change to the probe or its training


def ctc(config: Config, run: Run, train: str | None, dev: str | None, test: str | None, recipe: CtcRecipe) -> Figures:
    corpus, load = corpus_of(config, run), codec_loader(config, needs_audio=False)
    splits = _splits(corpus, config.seed, {"train": train, "dev": dev, "test": test})
    import torch

    from speechsquad.probes.ctc import Example, Probe, repeated
    from speechsquad.probes.training import Training, evaluate

    device = use_device(config.placement.codec.device)
    store, pairs = load(), []
    figures = labels_of(corpus, store, run) | {"probe_device": device}
    for split, clips in splits.items():
        coded = probe_inputs(config, store, clips, lambda x, s: len(repeated(x, store.codec.frame_rate_hz, s)))
        for clip, (record, frames) in zip(clips, coded, strict=True):
            text = str(clip.text).replace(" ", "") if is_unspaced(str(clip.text)) else str(clip.text)
            example = Example(text, frames or 0, partial(_frames, store, clip))
            pairs.append((Transcribed(**asdict(record), split=split, text=text, fits=example.fits), example))
    records = [record for record, _ in pairs]

    def is_in(record: Transcribed, split: str) -> bool:
        """A clip that is too short for its text cannot be learnt from, and is scored like any other."""
        return record.split == split and not record.error and (record.fits or split != "train")

    chosen = {split: [record for record in records if is_in(record, split)] for split in splits}
    learnt, watched, scored = ([example for record, example in pairs if is_in(record, split)] for split in splits)
    if not learnt or not any(example.fits for example in watched):
        raise Problem("No clip of the train split, or of the dev split, has enough frames for its text")
    torch.manual_seed(config.seed)
    torch.set_num_threads(workers(config))
    alphabet = "".join(sorted({letter for example in learnt for letter in example.text}))
    probe = Probe(learnt[0].load().shape[1], recipe.units, recipe.layers, alphabet).to(config.placement.codec.device)
    data = [(record.content, record.text, record.split) for record in (*chosen["train"], *chosen["dev"])]
    key = digest(RECIPE, store.key, data, config.seed, recipe.model_dump(exclude={"max_epochs"}))
    folder = cache_folder() / "probes" / key
    with FileLock(folder / "lock"):
        training = Training(probe, recipe, config.seed, folder / "checkpoint.pt")
        if (resumed := len(training.curves)) > recipe.max_epochs:
            raise Problem(f"This probe has had {resumed} epochs already; to train it for fewer, delete {folder}")
        best = training.run(learnt, watched, partial(_note, run))
    for record, transcript in zip(chosen["test"], evaluate(best, scored, recipe.batch_size)[1], strict=True):
        record.transcript = transcript
    write_records(run.folder / CLIPS, records)

    figures |= {"best_epoch": training.best_epoch, "epochs": len(training.curves), "resumed_epochs": resumed}
    figures |= {"converged": training.converged, "checkpoint": str(folder / "checkpoint.pt")}
    for split in splits:
        figures[f"{split}_clips"] = len(chosen[split])
        figures[f"{split}_too_short"] = sum(r.split == split and not r.fits and not r.error for r in records)
    figures["test_groups_in_train"] = len({r.group for r in chosen["test"]} & {r.group for r in chosen["train"]})
    return figures | coding_figures(records) | transcript_figures(chosen["test"])


def _splits(corpus: Corpus, seed: int, names: dict[str, str | None]) -> dict[str, list[Clip]]:
    """A split with no name is held out from the training split, by speaker."""
    from speechsquad.probes.folds import held_out

    if len({*names.values()} - {None}) < sum(map(bool, names.values())) or (any(names.values()) and not names["train"]):
        raise Problem("task.train, .dev and .test must name different splits; dev and test may be null")
    found = {
        split: read_corpus(corpus, seed, ["text"], name) for split, name in names.items() if name or split == "train"
    }
    for split in ("test", "dev"):
        if split not in found:
            held = held_out([clip.group or clip.id for clip in found["train"]], HELD_OUT_SHARE, seed)
            found[split], found["train"] = (
                [c for c, h in zip(found["train"], held, strict=True) if h == side] for side in (True, False)
            )
    return {split: found[split] for split in names}


def _frames(store: Store, clip: Clip) -> Samples:
    from speechsquad.probes.ctc import repeated

    encoding = store.encoding(clip.path)
    return repeated(store.latents(encoding), store.codec.frame_rate_hz, encoding.seconds)


def _note(run: Run, curves: Sequence[dict[str, float]]) -> None:
    write_whole(run.folder / CURVES, "".join(json.dumps(row) + "\n" for row in curves).encode())
    if curves:
        print(", ".join(f"{key} {value:.4g}" for key, value in curves[-1].items()), file=sys.stderr, flush=True)
