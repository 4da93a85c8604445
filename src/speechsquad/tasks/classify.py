"""What a linear probe can tell from a codec's latents."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from speechsquad.config import Config, Count, LinearRecipe
from speechsquad.data.corpus import read_corpus
from speechsquad.data.csvfiles import check_spelling
from speechsquad.errors import Problem
from speechsquad.metrics import Figures
from speechsquad.metrics.clips import classification_figures, coding_figures
from speechsquad.records import CLIPS, Classified, write_records
from speechsquad.results.folders import Run
from speechsquad.tasks.parts.coding import codec_loader, corpus_of, labels_of, probe_inputs

VALIDATION_SHARE = 0.2


def classify(
    config: Config,
    run: Run,
    folds: Annotated[Count, Field(ge=2)] | Literal["corpus"],
    shuffle_labels: bool,
    recipe: LinearRecipe,
) -> Figures:
    corpus, load = corpus_of(config, run), codec_loader(config, needs_audio=False)
    clips = read_corpus(corpus, config.seed, needs=["label", "group", *["fold"] * (folds == "corpus")])
    for field in ("label", "group", "fold"):
        check_spelling(filter(None, (getattr(clip, field) for clip in clips)), f"The corpus has the {field}s")
    from speechsquad.probes import linear
    from speechsquad.probes.folds import grouped_folds, held_out

    labels, groups = [str(clip.label) for clip in clips], [clip.group or clip.id for clip in clips]
    if shuffle_labels:
        random.Random(config.seed).shuffle(labels)
    # Dealt before any clip can fail, so that every codec gets the same folds.
    own = [re.sub(r"[.,]0+$", "", str(clip.fold)) for clip in clips]
    dealt = np.array(own if folds == "corpus" else grouped_folds(labels, groups, folds, config.seed))
    store = load()
    figures = labels_of(corpus, store, run)
    coded, means = zip(*probe_inputs(config, store, clips, lambda latents, _: latents.mean(0)), strict=True)

    names, classes = np.unique(labels, return_inverse=True)
    usable = np.array([mean is not None for mean in means])
    predicted: dict[int, str] = {}
    if len(names) < 2 or len(set(dealt[usable])) < 2:
        raise Problem("Classifying needs two classes and two folds at least")
    for fold in sorted(set(dealt[usable])):
        train, test = (np.flatnonzero(usable & side) for side in (dealt != fold, dealt == fold))
        validating = held_out([groups[index] for index in train], VALIDATION_SHARE, config.seed)
        known, unknown = (np.stack([means[index] for index in side]) for side in (train, test))
        found = linear.predict(known, classes[train], validating, unknown, recipe, config.seed)
        predicted |= zip(test, map(str, names[found]), strict=True)
    records = [
        Classified(**asdict(record), label=labels[i], fold=str(dealt[i]), predicted=predicted.get(i))
        for i, record in enumerate(coded)
    ]
    write_records(run.folder / CLIPS, records)

    figures |= {"split_by": "the corpus's folds" if folds == "corpus" else "group" if clips[0].group else "clip"}
    if clips[0].group:
        figures["groups_in_several_folds"] = _groups_in_several_folds(records)
    return figures | coding_figures(records) | classification_figures([r for r in records if not r.error])


def _groups_in_several_folds(records: Sequence[Classified]) -> int:
    folds = defaultdict(set)
    for record in records:
        folds[record.group].add(record.fold)
    return sum(len(found) > 1 for found in folds.values())
