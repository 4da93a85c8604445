"""One self-contained HTML page for a sweep or a run, made from its folders alone."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

from speechsquad.files import write_whole
from speechsquad.results.comparing import Point, differences, figures_in_common, points_of
from speechsquad.results.finding import runs_in
from speechsquad.results.folders import ENVIRONMENT, REPORT, SWEEP, Sweep
from speechsquad.results.formats import LABELS
from speechsquad.results.pages import page
from speechsquad.results.report import charts, sheets
from speechsquad.results.report.losses import losses


def write_report(folder: Path, baseline: str | None = None) -> Path:
    runs = runs_in(folder)
    stored = Sweep.open(folder) if (folder / SWEEP).exists() else runs[0]
    shared, domains = figures_in_common(runs)
    points = points_of(runs, shared)
    tables = [sheet for sheet in sheets.results(points, domains) if sheet.rows]
    setting = _setting(points)
    faults = [fault for point in points for fault in point.faults]
    compared = sheets.difference_sheets(differences(points, baseline))
    markdown, csv = sheets.markdown(stored.name, tables + compared, setting, faults), sheets.csv(points)
    content = page(
        "report.html",
        title=stored.name,
        axes=[axis for axis in getattr(stored, "axes", []) if axis != "repeat"],
        date=time.strftime("%Y-%m-%d", time.gmtime(stored.started)),
        statuses=[point.status for point in points],
        faults=faults,
        tables=tables,
        setting=setting,
        charts=charts.drawn([point for point in points if point.status == "valid"]),
        differences=compared,
        losses=losses([point for point in points if point.counted]),
        markdown=markdown,
        csv="\ufeff" + csv,
    )
    path = folder / REPORT
    write_whole(path.with_suffix(".md"), markdown.encode(errors="replace"))
    write_whole(path.with_suffix(".csv"), csv.encode("utf-8-sig", errors="replace"))
    write_whole(path, content)
    return path


def _setting(points: Sequence[Point]) -> dict[str, list[str]]:
    """What was asked and what answered: under each heading, every value that a point had."""
    found: dict[str, dict[str, None]] = {}
    for run in (run for point in points for run in point.counted):
        summary = run.summary()
        values = {title: str(summary[key]) for key, title in LABELS.items() if summary.get(key)}
        if run.resumed_from:
            values["Taken over from"] = f"runs of {time.strftime('%Y-%m-%d', time.gmtime(run.started))}"
        if "codec" in summary and "audio" in summary:
            values["Question codec"] = str(summary["codec"])
        if (path := run.folder / ENVIRONMENT).exists():
            environment = json.loads(path.read_bytes())
            machine = "{cpu}, {usable_cores} cores, {memory_gb:g} GB".format(**environment["machine"])
            own = environment["server"] == "this machine"
            values |= {"Machine": machine} if own else {"Server": environment["server"], "Client": machine}
            for stage, said in environment["stages"].items():
                precision = f", {said['precision']}" * (said["precision"] != "not stated")
                values["Codec" if stage == "codec" else stage.upper()] = (
                    f"{said['model']} on {said['device']}{precision}"
                )
            values["speechsquad"] = environment["libraries"].get("speechsquad", "not installed")
        if "latency_p50_ms" in summary:
            values["Chunks"] = f"{run.params.get('chunk_size')} ms"
        for title, value in values.items():
            found.setdefault(title, {})[value] = None
    return {title: [*values] for title, values in found.items()}
