"""Trains the CTC probe until its dev loss stops falling. It can be stopped anywhere, and goes on as if it had not."""

import copy
import io
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import jiwer
import torch
from tqdm import tqdm

from speechsquad.config import CtcRecipe
from speechsquad.errors import Problem
from speechsquad.files import write_whole
from speechsquad.probes.ctc import Example, Probe

CHECKPOINT_EVERY_S = 300
MAX_GRADIENT_NORM, PLATEAU_EPOCHS = 5, 2
Curves = list[dict[str, float]]  # a row for each epoch


@dataclass
class _Progress:
    curves: Curves = field(default_factory=list)
    losses: list[float] = field(default_factory=list)  # of each step so far in the epoch under way


class Training:
    def __init__(self, probe: Probe, recipe: CtcRecipe, seed: int, checkpoint: Path) -> None:
        self.probe, self._recipe, self._seed, self._checkpoint = probe, recipe, seed, checkpoint
        self._optimizer = torch.optim.Adam(probe.parameters(), recipe.learning_rate)
        self._schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(self._optimizer, patience=PLATEAU_EPOCHS)
        self._best = copy.deepcopy(probe)
        self._parts = {"probe": probe, "best": self._best, "optimizer": self._optimizer, "schedule": self._schedule}
        self._progress, self._saved_at = _Progress(), time.monotonic()
        if checkpoint.exists():
            stored = torch.load(checkpoint, map_location="cpu")
            self._progress = _Progress(**stored["progress"])
            for name, part in self._parts.items():
                part.load_state_dict(stored[name])

    @property
    def curves(self) -> Curves:
        return self._progress.curves

    @property
    def best_epoch(self) -> int:
        return int(min(self.curves, key=lambda row: row["dev_loss"])["epoch"])

    @property
    def converged(self) -> bool:
        return bool(self.curves) and len(self.curves) - self.best_epoch >= self._recipe.patience

    def run(self, train: Sequence[Example], dev: Sequence[Example], on_epoch: Callable[[Curves], object]) -> Probe:
        """The probe as it was after its best epoch."""
        on_epoch(self.curves)
        while len(self.curves) < self._recipe.max_epochs and not self.converged:
            rate = self._optimizer.param_groups[0]["lr"]
            train_loss = self._epoch(train)
            dev_loss, heard = evaluate(self.probe, dev, self._recipe.batch_size)
            self._schedule.step(dev_loss)
            row = {"epoch": len(self.curves) + 1, "train_loss": train_loss, "dev_loss": dev_loss, "learning_rate": rate}
            self._progress = _Progress([*self.curves, row | {"dev_cer": 100 * jiwer.cer([e.text for e in dev], heard)}])
            if self.best_epoch == len(self.curves):
                self._best.load_state_dict(self.probe.state_dict())
            self._save()
            on_epoch(self.curves)
        return self._best

    def _epoch(self, train: Sequence[Example]) -> float:
        order, size, losses = list(train), self._recipe.batch_size, self._progress.losses
        random.Random(f"{self._seed} {len(self.curves)}").shuffle(order)
        for start in tqdm(range(len(losses) * size, len(order), size), f"Epoch {len(self.curves) + 1}", leave=False):
            batch = order[start : start + size]
            self._optimizer.zero_grad()
            (loss := self.probe.losses(batch, self.probe(batch)).mean()).backward()
            if not math.isfinite(torch.nn.utils.clip_grad_norm_(self.probe.parameters(), MAX_GRADIENT_NORM)):
                raise Problem("The probe's gradient is not finite; lower task.recipe.learning_rate")
            self._optimizer.step()
            losses.append(loss.item())
            if time.monotonic() - self._saved_at > CHECKPOINT_EVERY_S:
                self._save()
        return sum(losses) / len(losses)

    def _save(self) -> None:
        state = {name: part.state_dict() for name, part in self._parts.items()}
        torch.save(state | {"progress": asdict(self._progress)}, buffer := io.BytesIO())
        write_whole(self._checkpoint, buffer.getvalue())
        self._saved_at = time.monotonic()


@torch.no_grad()  # type: ignore[untyped-decorator]
def evaluate(probe: Probe, examples: Sequence[Example], batch_size: int) -> tuple[float, list[str]]:
    """The mean loss of the examples that fit, and the transcripts of all."""
    order, losses = sorted(range(len(examples)), key=lambda index: examples[index].frames), []
    heard: dict[int, str] = {}
    for start in range(0, len(order), batch_size):
        batch = [examples[index] for index in order[start : start + batch_size]]
        result = probe(batch)
        losses += [loss for loss, e in zip(probe.losses(batch, result).tolist(), batch, strict=True) if e.fits]
        heard |= zip(order[start : start + batch_size], probe.transcripts(batch, result), strict=True)
    return sum(losses) / len(losses) if losses else math.inf, [heard[index] for index in range(len(examples))]
