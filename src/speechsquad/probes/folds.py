"""Splits that keep each group on one side."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupShuffleSplit, StratifiedGroupKFold

from speechsquad.errors import Problem


def grouped_folds(labels: Sequence[str], groups: Sequence[str], count: int, seed: int) -> list[str]:
    """Each clip's fold, with the classes as evenly spread as the groups allow."""
    if (count := min(count, len(set(groups)))) < 2:
        raise Problem("All clips are of one group, so none can be held out")
    folds = np.zeros(len(labels), int)
    try:
        with warnings.catch_warnings(action="ignore"):  # of classes with fewer clips than there are folds
            splits = list(
                StratifiedGroupKFold(count, shuffle=True, random_state=seed % 2**32).split(folds, labels, groups)
            )
    except ValueError as error:
        raise Problem(f"The classes have too few clips for {count} folds") from error
    for number, (_, held) in enumerate(splits, 1):
        folds[held] = number
    return [*map(str, folds)]


def held_out(groups: Sequence[str], share: float, seed: int) -> NDArray[np.bool_]:
    """Marks the clips of that share of the groups. Of a single group, it marks that share of its clips."""
    if len(groups) < 2:
        raise Problem("There are too few clips to hold some out")
    units = groups if len(set(groups)) > 1 else range(len(groups))
    _, held = next(GroupShuffleSplit(1, test_size=share, random_state=seed % 2**32).split(groups, groups=units))
    return np.isin(np.arange(len(groups)), held)
