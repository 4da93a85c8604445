"""The report's figures, as SVG. They are given valid points alone."""

import io
import itertools
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from speechsquad.results.comparing import Point
from speechsquad.results.report.sheets import METRICS

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555"]  # Okabe and Ito's
STYLE = {"text.parse_math": False, "font.size": 9, "legend.frameon": False, "svg.hashsalt": "speechsquad"}
STYLE |= {"axes.spines.top": False, "axes.spines.right": False, "axes.grid": True, "grid.color": "#ececec"}
STYLE |= {"axes.axisbelow": True, "errorbar.capsize": 2, "lines.markersize": 5}
LABEL_WIDTH = 48  # a longer line would leave the chart no room
MOST_NAMED = 28  # as many as have a colour and a marker of their own


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: str


def drawn(points: Sequence[Point]) -> list[Chart]:
    timed = [point for point in points if "latency_p50_ms" in point.figures and "max_streams" not in point.figures]
    fewest = min((point.figures.get("streams", 0) for point in timed), default=0)
    lightest = [point for point in timed if point.figures.get("streams", 0) == fewest and "shared_f1" in point.figures]
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        return [*_against_streams(timed), *_stages(timed), *_pareto(lightest), *_against_bitrate(points)]


def pareto_front(places: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Of (latency, F1): those that no other matches in both and beats in one."""
    front: list[tuple[float, float]] = []
    for latency, f1 in sorted(places, key=lambda place: (place[0], -place[1])):
        if not front or f1 > front[-1][1]:
            front.append((latency, f1))
    return front


def _against_streams(points: Sequence[Point]) -> Iterator[Chart]:
    series = _series(
        [p for p in points if "streams" in p.figures], lambda p: p.runs[0].name_without("streams", "repeat")
    )
    if any(len({point.figures["streams"] for point in members}) > 1 for members in series.values()):
        figure, panels = _figure(2, sharey=True)
        for axes, percent in zip(panels, (50, 95), strict=True):
            _lines(axes, series, "streams", f"latency_p{percent}_ms")
            axes.set(xlabel="Concurrent streams", ylabel=f"P{percent} latency, ms")
            _logarithmic(
                axes, "x", sorted({point.figures["streams"] for point in points if "streams" in point.figures})
            )
            _logarithmic(axes, "y")
        caption = "Bars are 95% intervals. A hollow point has too few questions for its percentile."
        yield _chart(figure, "Latency against streams", caption, legend=len(series) > 1)


def _stages(points: Sequence[Point]) -> Iterator[Chart]:
    stages = {"asr_avg_ms": "Recognition", "qa_avg_ms": "Reading", "tts_avg_ms": "Synthesis"}
    if shown := [point for point in points if stages.keys() <= point.figures.keys()][:MOST_NAMED]:
        figure, (axes,) = _figure(1, height=0.9 + 0.26 * len(shown))
        times = np.array([[point.figures[key] for key in (*stages, "latency_avg_ms")] for point in shown], float)
        totals = times[:, 3].copy()
        times[:, 3] = np.maximum(0, totals - times[:, :3].sum(1))
        shares, rows = 100 * times / times.sum(1, keepdims=True).clip(1e-9), np.arange(len(shown))
        for index, (name, colour) in enumerate(
            zip([*stages.values(), "Transport"], [*COLOURS[:3], "#bbb"], strict=True)
        ):
            bars = axes.barh(rows, shares[:, index], left=shares[:, :index].sum(1), color=colour, label=name)
        axes.bar_label(bars, [f"{total:,.0f} ms" for total in totals], padding=4)
        axes.set_yticks(rows, [textwrap.fill(point.name, LABEL_WIDTH) for point in shown])
        axes.set(xlabel="Share of the mean latency, %", xlim=(0, 115), xticks=range(0, 101, 20))
        axes.yaxis.grid(False)
        axes.invert_yaxis()
        caption = "By the server's own clock, with each stage's queue. Work done while the user speaks does not show."
        yield _chart(figure, "Where the time goes", caption)


def _pareto(points: Sequence[Point]) -> Iterator[Chart]:
    if len(points) > 1:
        figure, (axes,) = _figure(1, height=3.2)
        front = pareto_front([(float(p.figures["latency_p50_ms"]), float(p.figures["shared_f1"])) for p in points])
        axes.plot(*zip(*front, strict=True), drawstyle="steps-post", color="#999", linestyle="--", label="Pareto front")
        _lines(axes, {point.name: [point] for point in points}, "latency_p50_ms", "shared_f1")
        axes.set(xlabel="P50 latency, ms", ylabel="F1")
        _logarithmic(axes, "x")
        at = f"At {points[0].figures['streams']} stream(s), on" if "streams" in points[0].figures else "On"
        yield _chart(figure, "F1 against latency", f"{at} the shared questions. No point lies above the front.")


def _against_bitrate(points: Sequence[Point]) -> Iterator[Chart]:
    def family(point: Point) -> str:
        codec = point.runs[0].params.get("codec", "")
        rest = point.runs[0].name_without("codec", "repeat")
        return f"{codec if codec == 'g711' else codec.rstrip('0123456789')} {rest}".strip()

    coded = [point for point in points if "bitrate_bps" in point.figures]
    titles = {
        f"shared_{key}": METRICS[key]
        for key in ("pesq_wb", "stoi", "visqol", "speaker_similarity", "mel_loss", "si_sdr")
    }
    titles |= {"shared_f1": "F1", "shared_wer": "WER", "accuracy": "Accuracy", "cer": "CER"}
    keys = [key for key in titles if sum(key in point.figures for point in coded) > 1][:4]
    if keys:
        figure, panels = _figure(len(keys))
        for axes, key in zip(panels, keys, strict=False):
            _lines(axes, _series(coded, family), "bitrate_bps", key)
            plain = [p for p in points if p.runs[0].params.get("codec") == "none" and key in p.figures]
            if len(plain) == 1:
                axes.axhline(plain[0].figures[key], color="#999", linestyle="--", label="no codec")
            axes.set(xlabel="Measured bit/s", ylabel=titles[key])
            _logarithmic(axes, "x")
        yield _chart(figure, "Quality against bitrate", "Bars are 95% intervals.")


def _series(points: Sequence[Point], name: Callable[[Point], str]) -> dict[str, list[Point]]:
    series = defaultdict(list)
    for point in points:
        series[name(point)].append(point)
    return series


def _lines(axes: Any, series: dict[str, list[Point]], x: str, y: str) -> None:
    looks = itertools.cycle(itertools.product("osD^", COLOURS))
    for (name, members), (marker, colour) in zip(series.items(), looks, strict=False):
        rows = sorted((point.figures for point in members if y in point.figures), key=lambda figures: figures[x])
        if not rows:
            continue
        xs, ys = (np.array([row[key] for row in rows], float) for key in (x, y))
        reach = np.abs(np.array([[row.get(f"{y}_{side}", row[y]) for row in rows] for side in ("low", "high")]) - ys)
        label = textwrap.fill(name, LABEL_WIDTH) if len(series) <= MOST_NAMED else None
        axes.errorbar(xs, ys, reach, marker=marker, color=colour, linewidth=1.3, elinewidth=0.8, label=label)
        weak = [row.get(y.removesuffix("_ms") + "_supported") is False for row in rows]
        axes.plot(xs[weak], ys[weak], marker, color=colour, markerfacecolor="white", zorder=3)


def _figure(panels: int, height: float = 2.9, **options: Any) -> tuple[Figure, Any]:
    rows = 2 if panels == 4 else 1
    figure = Figure((8.4, height * rows * (0.9 if rows > 1 else 1)), layout="constrained")
    return figure, figure.subplots(rows, panels // rows, squeeze=False, **options).ravel()


def _logarithmic(axes: Any, which: str, ticks: Sequence[Any] = ()) -> None:
    """Unless the values lie so close together that it would have no ticks."""
    axis, (low, high) = getattr(axes, f"{which}axis"), getattr(axes.dataLim, f"interval{which}")
    if low > 0 and (ticks or high > 4 * low):
        axes.set(**{f"{which}scale": "log"})
        crowded = high > 50 * low
        subs = (1,) if crowded and which == "x" else (1, 3) if crowded else (1, 2, 5)
        axis.set_major_locator(ticker.FixedLocator(ticks, nbins=8) if ticks else ticker.LogLocator(subs=subs))
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
        axis.set_minor_locator(ticker.NullLocator())


def _chart(figure: Figure, title: str, caption: str, legend: bool = True) -> Chart:
    if legend:
        named = {k: v for axes in figure.axes for v, k in zip(*axes.get_legend_handles_labels(), strict=True)}
        figure.legend([*named.values()], [*named], loc="outside right upper")
    figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None})
    return Chart(title, caption, svg.getvalue())
