"""95% intervals. A bound that the sample cannot give is left out."""

import math

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from speechsquad.metrics import Figures

Floats = NDArray[np.float64]

SECTIONS = 10
RESAMPLES = 2000
MIN_GROUPS = 10


def supports(percent: float, count: int) -> bool:
    """Whether 95 of 100 samples of this size hold a value beyond the true percentile."""
    return (percent / 100) ** count <= 0.05


def mean_interval(name: str, series: Floats) -> Figures:
    """For a quantity that cannot be negative, given in the order of time."""
    if len(series) < 3:
        return {}
    independent = scipy.special.stdtrit(len(series) - 1, 0.975) * series.std(ddof=1) / math.sqrt(len(series))
    half = max(independent, _section_half_width(series))
    return {f"{name}_low": max(0.0, float(series.mean() - half)), f"{name}_high": float(series.mean() + half)}


def percentile_interval(name: str, series: Floats, percent: float) -> Figures:
    """The exact interval between two ranks, widened where slow questions come in spells, as they do in a queue."""
    count, share, ordered = len(series), percent / 100, np.sort(series)
    if count < 3:
        return {}
    below = scipy.special.bdtr(np.arange(count + 1), count, share)
    low, high = int(np.searchsorted(below, 0.025)) - 1, int(np.searchsorted(below, 0.975))
    spread = _section_half_width((series <= np.percentile(series, percent)).astype(float))
    bounds: Figures = {}
    if low >= 0:
        bounds[f"{name}_low"] = float(min(ordered[low], np.quantile(series, max(0, share - spread))))
    if high < count:
        bounds[f"{name}_high"] = float(max(ordered[high], np.quantile(series, min(1, share + spread))))
    return bounds


def ratio_interval(name: str, numerators: ArrayLike, denominators: ArrayLike, groups: list[str]) -> Figures:
    """For 100 * sum(numerators) / sum(denominators), by resampling whole groups."""
    _, group = np.unique(groups, return_inverse=True)
    tops, bottoms = (np.bincount(group, np.asarray(values, float)) for values in (numerators, denominators))
    tops, bottoms = tops[bottoms > 0], bottoms[bottoms > 0]
    if len(tops) < MIN_GROUPS:
        return {}
    random = np.random.default_rng(0)
    parts = np.array_split(range(RESAMPLES), min(RESAMPLES, 1 + len(tops) // 500))  # of a million draws each
    draws = (random.integers(len(tops), size=(len(part), len(tops))) for part in parts)
    ratios = np.concatenate([100 * tops[drawn].sum(1) / bottoms[drawn].sum(1) for drawn in draws])
    low, high = np.percentile(ratios, [2.5, 97.5])
    # Groups that all score alike say nothing of the spread.
    return {f"{name}_low": float(low), f"{name}_high": float(high)} if high > low else {}


def grouped_interval(name: str, values: Floats, groups: list[str], limits: tuple[float, float]) -> Figures:
    """For the mean of values that are alike within a group, and cannot lie outside `limits`."""
    if (half := jackknife_half_width(values, np.ones(len(values)), groups)) is None:
        return {}
    low, high = np.clip([values.mean() - half, values.mean() + half], *limits)
    return {f"{name}_low": float(low), f"{name}_high": float(high)}


def jackknife_half_width(numerators: Floats, denominators: Floats, groups: list[str]) -> float | None:
    """For sum(numerators) / sum(denominators), leaving out each group in turn; with Student's t."""
    _, group = np.unique(groups, return_inverse=True)
    tops, bottoms = np.bincount(group, numerators), np.bincount(group, denominators)
    if (count := len(tops)) < 3:
        return None
    shifts = (tops.sum() - tops) / (bottoms.sum() - bottoms) - tops.sum() / bottoms.sum()
    return float(scipy.special.stdtrit(count - 1, 0.975) * math.sqrt((count - 1) * np.mean(shifts**2)))


def runs_interval(name: str, values: Floats) -> Figures:
    """For a time, from its value in each of two or more runs."""
    half = scipy.special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values))
    return {f"{name}_low": max(0.0, float(values.mean() - half)), f"{name}_high": float(values.mean() + half)}


def _section_half_width(series: Floats) -> float:
    """From the means of consecutive sections, which are nearly independent where single values are not."""
    means = np.array([section.mean() for section in np.array_split(series, min(SECTIONS, len(series)))])
    return float(scipy.special.stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / math.sqrt(len(means)))
