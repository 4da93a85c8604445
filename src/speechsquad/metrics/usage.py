"""What a run's CPU and memory series come to."""

import statistics
from collections.abc import Sequence

from speechsquad.metrics import Figures


def usage_figures(rows: Sequence[dict[str, float]]) -> Figures:
    """CPU is averaged over the measured part. Memory is the most of any second."""
    figures: Figures = {}
    for side in ("service", "generator"):
        if cores := [row[f"{side}_cpu_cores"] for row in rows if row["measuring"] and f"{side}_cpu_cores" in row]:
            figures[f"{side}_cpu_cores_avg"] = statistics.fmean(cores)
        if memory := [row[f"{side}_memory_mb"] for row in rows if f"{side}_memory_mb" in row]:
            figures[f"{side}_memory_mb_max"] = max(memory)
    return figures
