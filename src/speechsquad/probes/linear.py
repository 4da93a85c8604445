"""CodecBench's classifier: one linear layer on a clip's mean latent."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from speechsquad.config import LinearRecipe

WARM_UP_SHARE = 0.1


def predict(
    train: NDArray[Any],
    classes: NDArray[Any],
    validating: NDArray[Any],
    test: NDArray[Any],
    recipe: LinearRecipe,
    seed: int,
) -> NDArray[Any]:
    """The classes of `test`, from the epoch that did best on the rows of `train` that are `validating`."""
    if recipe.standardize:
        mean, spread = train[~validating].mean(0), train[~validating].std(0)
        train, test = ((rows - mean) / np.where(spread > 0, spread, 1) for rows in (train, test))
    torch.manual_seed(seed)
    x, y, held = torch.from_numpy(train), torch.from_numpy(classes), torch.from_numpy(validating)
    head, rows = torch.nn.Linear(x.shape[1], int(y.max()) + 1), torch.where(~held)[0]
    optimizer = torch.optim.AdamW(head.parameters(), recipe.learning_rate)
    steps = recipe.epochs * math.ceil(len(rows) / recipe.batch_size)
    warm_up = max(1, int(WARM_UP_SHARE * steps))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
    )
    best, predicted = math.inf, None
    for _ in range(recipe.epochs):
        for batch in rows[torch.randperm(len(rows))].split(recipe.batch_size):
            optimizer.zero_grad()
            functional.cross_entropy(head(x[batch]), y[batch]).backward()
            optimizer.step()
            schedule.step()
        with torch.no_grad():
            if (loss := float(functional.cross_entropy(head(x[held]), y[held]))) < best or predicted is None:
                best, predicted = loss, head(torch.from_numpy(test)).argmax(1).numpy()
    assert predicted is not None
    return predicted
