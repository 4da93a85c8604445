"""The tables that the terminal shows after a run and after a sweep."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from speechsquad.metrics import Figures
from speechsquad.results.folders import Run, Sweep
from speechsquad.results.formats import EARLY, FEW_SAMPLES, LABELS, RECONSTRUCTION, cell, fewer_scored

_RUN_ROWS = (
    *("bitrate_bps", *RECONSTRUCTION, "accuracy", "accuracy_sd", "macro_f1", "macro_f1_sd", "majority_accuracy", "cer"),
    *("max_streams", "bound_by", "next_streams", "error_p50_ms", "error_p99_ms"),
    *("latency_avg_ms", "latency_p50_ms", "latency_p90_ms", "latency_p95_ms", "latency_p99_ms"),
    *(
        "audible_latency_p50_ms",
        "speech_end_latency_p50_ms",
        "answer_latency_p50_ms",
        "asr_p50_ms",
        "qa_p50_ms",
        "tts_p50_ms",
    ),
    *("exact", "f1", "has_answer_f1", "no_answer_f1", "typed_f1", "typed_has_answer_f1", "wer", "abstain_percent"),
    *("predicted_mos", "answer_wer", "gap_percent"),
    *("questions", "distinct_questions", "missing", "failed", "early", "inaudible"),
    *("classes", "folds", "groups_in_several_folds", "best_epoch", "epochs", "converged", "test_groups_in_train"),
    *("train_too_short", "test_too_short", "clips", "encoded_now", "encode_rtfx", "decode_rtfx", "forward_rtfx"),
    "delay_ms",
    *("questions_per_s", "rtfx", "queue_p50_ms", "queue_p95_ms", "send_lag_p99_ms", "receive_lag_p99_ms"),
    *("service_cpu_cores_avg", "service_memory_mb_max", "generator_cpu_cores_avg", "generator_memory_mb_max"),
)
_SWEEP_COLUMNS = {
    "bitrate_bps": "bit/s",
    "clips": "clips",
    **{f"shared_{key}": title for key, title in RECONSTRUCTION.items()},
    "accuracy": "accuracy",
    "accuracy_sd": "SD",
    "macro_f1": "macro\nF1",
    "majority_accuracy": "majority",
    "cer": "CER",
    "passage_help": "passage\nhelps ASR",
    "max_streams": "max\nstreams",
    "bound_by": "bound\nby",
    "latency_avg_ms": "avg\nms",
    "latency_p50_ms": "P50\nms",
    "latency_p90_ms": "P90\nms",
    "latency_p95_ms": "P95\nms",
    "latency_p99_ms": "P99\nms",
    "audible_latency_p50_ms": "audible\nP50 ms",
    "speech_end_latency_p50_ms": "from end of\nspeech, P50",
    "early": "early",
    "gap_percent": "gaps\n%",
    "predicted_mos": "DNSMOS",
    "questions_per_s": "q/s",
    "shared_exact": "shared\nexact",
    "shared_f1": "shared\nF1",
    "shared_has_answer_f1": "shared F1,\nhas answer",
    "questions": "asked",
    "distinct_questions": "own\nn",
    "f1": "own\nF1",
    "typed_f1": "typed\nF1",
    "wer": "own\nWER",
}


def show_run(run: Run) -> None:
    summary = run.summary()
    table = Table(run.name, "value", "95% interval", box=box.SIMPLE_HEAD)
    for column in table.columns[1:]:
        column.justify = "right"
    for key in _RUN_ROWS:
        if key in summary:
            bounds = [cell(summary, f"{key}_{side}") for side in ("low", "high")]
            table.add_row(key, _with_count(summary, key), " to ".join(b or "?" for b in bounds) if any(bounds) else "")
    notes = _notes([summary], _RUN_ROWS)
    if summary.get("valid") is False:
        notes.append(f"INVALID: {summary['invalid_reasons']}")
    _show(table, [*notes, f"Results: {run.folder}"])


def show_sweep(sweep: Sweep, runs: Sequence[Run]) -> None:
    figures = [run.summary() | sweep.shared.get(run.id, {}) for run in runs]
    keys = [key for key in _SWEEP_COLUMNS if any(row.get(key) if key == "early" else key in row for row in figures)]
    table = Table("point", "status", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for key in keys:
        table.add_column(_SWEEP_COLUMNS[key], justify="right")
    notes = _notes(figures, keys)
    if count := next((row["shared_distinct_questions"] for row in figures if "shared_distinct_questions" in row), 0):
        notes.append(f"Shared: on the {count} questions that every point asked. Own: on all distinct ones of a point.")
    if any(f"shared_{key}" in keys for key in RECONSTRUCTION):
        notes.append("Each score is of the clips that every point on that corpus scored.")
    for run, row in zip(runs, figures, strict=True):
        status = run.status if run.status != "FINISHED" else "INVALID" if row.get("valid") is False else "valid"
        table.add_row(run.name, status, *(_with_count(row, key) for key in keys))
        if reason := run.error or row.get("invalid_reasons"):
            notes.append(f"{run.name}: {str(reason).splitlines()[0]}")
    if resumed := sum(bool(run.resumed_from) for run in runs):
        notes.append(f"{resumed} point(s) were taken over from earlier runs.")
    if sweep.domains:
        _show(_domain_table(sweep.domains), [])
    _show(table, [*notes, f"Results: {sweep.folder}"])


def _domain_table(rows: Sequence[Figures]) -> Table:
    keys = ["point", "domain", "valid", "corpora", "clips", *(k for k in RECONSTRUCTION if any(k in r for r in rows))]
    table = Table(*(RECONSTRUCTION.get(key, key) for key in keys), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*(_with_count(row, key) for key in keys))
    return table


def _with_count(figures: Figures, key: str) -> str:
    return f"{cell(figures, key)} ({fewer_scored(figures, key)})".removesuffix(" ()")


def _notes(rows: Sequence[Figures], keys: Sequence[str]) -> list[str]:
    notes = [FEW_SAMPLES] if any(cell(row, key).endswith("*") for row in rows for key in keys) else []
    notes += [EARLY] * any(row.get("early") for row in rows)
    for key, title in LABELS.items():
        notes += dict.fromkeys(f"{title}: {row[key]}" for row in rows if row.get(key))
    return notes


def _show(table: Table, notes: list[str]) -> None:
    # Wide enough for any table: a narrow terminal may wrap a line, but never cuts the digits of a figure.
    console = Console(markup=False, emoji=False, highlight=False, width=1000)
    console.print(table)
    console.print("\n".join(notes), soft_wrap=True)
