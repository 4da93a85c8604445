"""The reconstruction runs of a sweep together: on the clips that all of them scored, by corpus and by domain."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from speechsquad.metrics import Figures
from speechsquad.metrics.clips import reconstruction_figures
from speechsquad.records import CLIPS, Reconstructed, read_records
from speechsquad.results.folders import Run


def shared_clips(runs: Sequence[Run]) -> dict[str, list[Reconstructed]]:
    """By run id. A score is kept only if every run that has that metric on the same corpus scored that clip."""
    by_corpus: dict[object, dict[str, list[Reconstructed]]] = defaultdict(dict)
    for run in runs:
        if "skipped_reasons" in (summary := run.summary()):
            records = list(read_records(run.folder / CLIPS, Reconstructed))
            by_corpus[summary["corpus"], run.params.get("corpus.path")][run.id] = records
    shared = {}
    for found in by_corpus.values():
        common: dict[str, set[tuple[str, str]]] = {}
        for records in found.values():
            for name in {name for record in records for name in record.scores}:
                scored = {(record.id, record.content) for record in records if name in record.scores}
                common[name] = common.get(name, scored) & scored
        for id, records in found.items():
            shared[id] = [
                replace(r, scores={name: v for name, v in r.scores.items() if (r.id, r.content) in common[name]})
                for r in records
            ]
    return shared


def clip_figures(runs: Sequence[Run]) -> tuple[dict[str, Figures], list[Figures]]:
    """Each run's figures on the shared clips; and, where a domain has several corpora, those of all their clips."""
    shared = shared_clips(runs)
    pooled: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        if run.id in shared:
            name = run.name_without("corpus")
            pooled[name, str(run.summary()["domain"])].append(run)
    domains = []
    for (name, domain), members in pooled.items():
        records = [replace(r, group=f"{run.id} {r.group}") for run in members for r in shared[run.id]]
        labels: Figures = {"point": name, "domain": domain, "corpora": len(members), "clips": len(records)}
        domains.append(labels | {"valid": all(run.summary()["valid"] for run in members)} | _figures(records))
    several = len({run.summary()["corpus"] for members in pooled.values() for run in members}) > 1
    by_run = {id: {f"shared_{key}": v for key, v in _figures(records).items()} for id, records in shared.items()}
    return by_run, domains * several


def _figures(records: Sequence[Reconstructed]) -> Figures:
    figures = reconstruction_figures(records, [*{name: None for record in records for name in record.scores}])
    return {key: value for key, value in figures.items() if "skipped" not in key}
