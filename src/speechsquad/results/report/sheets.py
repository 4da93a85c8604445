"""The report's tables, and their forms as Markdown and CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from speechsquad.data.csvfiles import table_text
from speechsquad.metrics import Figures
from speechsquad.metrics.paired import Difference
from speechsquad.results.comparing import LATENCY, Point
from speechsquad.results.formats import EARLY, FEW_SAMPLES, RECONSTRUCTION, cell, fewer_scored, number

LATENCIES = {f"latency_{key.lower()}_ms": f"{key}, ms" for key in ("Avg", "P50", "P90", "P95", "P99")}
METRICS = {key: title.replace("\n", " ") for key, title in RECONSTRUCTION.items()}
ANSWERS = {"shared_exact": "Exact", "shared_f1": "F1", "shared_has_answer_f1": "F1, has answer", "shared_wer": "WER"}
TITLES = METRICS | {LATENCY: "Mean latency, ms", "f1": "F1", "wer": "WER", "cer": "CER", "accuracy": "Accuracy"}
TITLES |= {"has_answer_f1": "F1, has answer", "typed_f1": "F1, typed"}
LOWER_IS_BETTER = {LATENCY, "wer", "cer", "mse", "spectral_convergence", "mel_loss", "mel_loss_fullband"}


@dataclass(frozen=True)
class Cell:
    text: str
    below: str = ""  # an interval or a verdict
    kind: str = ""


@dataclass
class Sheet:
    title: str
    head: list[str]
    rows: list[tuple[str, list[Cell]]] = field(default_factory=list)  # each after its point's status
    note: str = ""


def results(points: Sequence[Point], domains: Sequence[Figures]) -> Iterator[Sheet]:
    """A point with no figures stands in every table, so that none hides it."""
    count = next((p.figures[key] for p in points if (key := "shared_distinct_questions") in p.figures), 0)
    common = f"Exact, F1 and WER are on the {count} questions that every point asked."
    repeated = any(len(point.counted) > 1 for point in points)
    spread = "the spread between repeated runs" if repeated else "one run, which knows nothing of the machine's drift"
    columns = {"max_streams": "Most streams", "streams": "Streams", "rate": "Questions a second"} | LATENCIES
    note = f"From the last chunk sent to the first audio received. The intervals are from {spread}."
    columns |= {"gap_percent": "Gaps, %", "speech_end_latency_p50_ms": "P50 from the end of speech, ms"}
    if any(point.figures.get("early") for point in points):
        columns, note = columns | {"early": "Early answers"}, f"{note} {EARLY}"
    yield _sheet("SpeechSquad submission: latency", points, "latency_p50_ms", columns, note)
    voice = {"mos": "MOS", "predicted_mos": "DNSMOS, predicted", "answer_wer": "Answer WER"}
    differ = any(point.figures.get("distinct_questions", count) != count for point in points)
    own = {"questions": "Asked", "distinct_questions": "Distinct"}
    own |= {"exact": "Exact of those", "f1": "F1 of those"} if differ else {}
    helped = {"passage_help": "Passage helps ASR"}
    columns = ANSWERS | voice | helped | own
    yield _sheet("SpeechSquad submission: answers", points, "latency_p50_ms", columns, common * bool(count))
    columns = {"bitrate_bps": "Bit/s"} | ANSWERS | helped | {"typed_f1": "F1, typed"} | own
    untimed = [point for point in points if "latency_p50_ms" not in point.figures and "clips" not in point.figures]
    if any("questions" in point.figures for point in untimed):
        yield _sheet(
            "Accuracy", untimed, "questions", columns | ({} if count else {"wer": "WER"}), common * bool(count)
        )
    columns = {"bitrate_bps": "Bit/s", "clips": "Clips"} | {f"shared_{key}": title for key, title in METRICS.items()}
    note = "Each score is the mean of the clips that every point on that corpus scored: n, where that is not all."
    yield _sheet("Reconstruction", points, "skipped_reasons", columns, note)
    keys = [key for key in ("domain", "corpora", "clips", *METRICS) if any(key in row for row in domains)]
    rows = [
        ("valid" if row["valid"] else "invalid", [Cell(str(row["point"])), *(_cell(row, k) for k in keys)])
        for row in domains
    ]
    yield Sheet("Reconstruction by domain", ["Point", *(METRICS.get(key, key.title()) for key in keys)], rows)
    columns = {"accuracy": "Accuracy", "accuracy_sd": "SD", "macro_f1": "Macro-F1", "macro_f1_sd": "SD"}
    columns |= {"majority_accuracy": "Majority", "classes": "Classes", "clips": "Clips"}
    yield _sheet("Classification probe", points, "accuracy", columns, "In percent; SD is over the folds.")
    columns = {"wer": "WER", "cer": "CER", "best_epoch": "Best epoch", "converged": "Converged", "test_clips": "Clips"}
    yield _sheet("CTC probe", points, "cer", columns, "In percent, on the test split.")
    columns = {"max_streams": "Most streams", "error_p50_ms": "Error P50, ms", "error_p99_ms": "Error P99, ms"}
    searches = [point for point in points if "latency_p50_ms" not in point.figures]
    yield _sheet("Searches", searches, "max_streams", columns | {"bound_by": "Bound by"}, "")


def difference_sheets(found: Iterable[tuple[Point, Point, dict[str, Difference]]]) -> list[Sheet]:
    if not (compared := [*found]):
        return []
    keys = [key for key in TITLES if any(key in differences for _, _, differences in compared)]
    rows = [
        ("valid", [Cell(point.name, f"against {base.name}"), *(_verdict(key, differences.get(key)) for key in keys)])
        for point, base, differences in compared
    ]
    note = (
        "Paired by question or clip, with 95% intervals. Among many comparisons, one in twenty passes that bar by "
        "chance. " + "A latency difference from single runs may be the machine's drift: repeats=5 settles it."
        * any(LATENCY in found and not found[LATENCY].across_runs for _, _, found in compared)
    )  # fmt: skip
    return [Sheet("Differences from the baseline", ["Point", *(TITLES[key] for key in keys)], rows, note)]


def markdown(title: str, sheets: Sequence[Sheet], setting: dict[str, list[str]], faults: Sequence[str]) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&#])", r"\\\1", " ".join(text.split()))

    lines = [f"# {plain(title)}"]
    for sheet in sheets:
        rows = [[f"{c.text} ({c.below})" if c.below else c.text for c in cells] for _, cells in sheet.rows]
        head, *body = (f"| {' | '.join(map(plain, row))} |" for row in (sheet.head, *rows))
        lines += ["", f"## {sheet.title}", "", head, "|---" * len(sheet.head) + "|", *body, "", plain(sheet.note)]
    lines += ["", *(f"- {name}: {plain('; '.join(values))}" for name, values in setting.items())]
    return "\n".join([*lines, *(f"- **Not valid:** {plain(fault)}" for fault in faults), ""])


def csv(points: Sequence[Point]) -> str:
    keys = [*{key: None for point in points for key in point.figures}]
    rows = ([p.name, p.status, len(p.counted), *map(p.figures.get, keys)] for p in points)
    return table_text(["point", "status", "runs", *keys], rows)


def _sheet(title: str, points: Sequence[Point], marker: str, columns: dict[str, str], note: str) -> Sheet:
    """Of the points that have the figure `marker`."""
    if not any(marker in point.figures for point in points):
        return Sheet(title, [])
    shown = [point for point in points if marker in point.figures or not point.figures]
    keys = [key for key in columns if any(key in point.figures for point in shown)]
    rows = [(point.status, [_name(point), *(_cell(point.figures, key) for key in keys)]) for point in shown]
    few = any(cell.text.endswith("*") for _, cells in rows for cell in cells[1:])
    return Sheet(title, ["Point", *(columns[key] for key in keys)], rows, f"{note} {FEW_SAMPLES * few}".strip())


def _name(point: Point) -> Cell:
    repeats = f"{len(point.counted)} of {len(point.runs)} runs" * (len(point.runs) > 1)
    return Cell(point.name, repeats if point.status == "valid" else point.status.upper())


def _cell(figures: Figures, key: str) -> Cell:
    bounds = [cell(figures, f"{key}_{side}") for side in ("low", "high")]
    below = " to ".join(bound or "?" for bound in bounds) * any(bounds), fewer_scored(figures, key)
    return Cell(cell(figures, key), ", ".join(filter(None, below)))


def _verdict(key: str, difference: Difference | None) -> Cell:
    if not difference:
        return Cell("")
    text = "+" * (difference.value > 0) + number(key, difference.value)
    if difference.half_width is None:
        return Cell(text, "too few to tell", "noise")
    if not difference.value and not difference.half_width:
        return Cell(text, f"the same on all {difference.count}", "noise")
    text += f" ± {number(key, difference.half_width)}"
    if not difference.is_clear:
        return Cell(text, "within noise", "noise")
    verdict = "better" if (difference.value < 0) == (key in LOWER_IS_BETTER) else "worse"
    return Cell(text, verdict + " in this run" * (key == LATENCY and not difference.across_runs), verdict)
