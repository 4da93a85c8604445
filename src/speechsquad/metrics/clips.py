"""The figures of the codec tasks, from their clips' records."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import jiwer
import numpy as np

from speechsquad.metrics import Figures
from speechsquad.metrics.intervals import grouped_interval, ratio_interval
from speechsquad.records import Classified, ClipRecord, Reconstructed, Transcribed

LIMITS = dict.fromkeys(("pesq_wb", "pesq_nb", "visqol"), (1, 5)) | dict.fromkeys(("sdr", "si_sdr"), (-100, 100))
LIMITS |= dict.fromkeys(("stoi", "speaker_similarity"), (-1, 1))


def coding_figures(records: Sequence[ClipRecord]) -> Figures:
    """Speeds are of the clips that this run coded itself, and not of those from the cache."""
    failed = [record for record in records if record.error]
    figures: Figures = {"clips": len(records), "failed": len(failed), "audio_s": sum(r.audio_s for r in records)}
    if coded := [record for record in records if record.bits is not None]:
        figures["bitrate_bps"] = sum(r.bits or 0 for r in coded) / sum(r.audio_s for r in coded)
    figures["encoded_now"] = sum(bool(record.took_s.keys() - {"decode"}) for record in records)
    for step in ("encode", "decode", "forward"):
        if timed := [record for record in records if step in record.took_s]:
            figures[f"{step}_rtfx"] = sum(r.audio_s for r in timed) / sum(r.took_s[step] for r in timed)
    reasons = f"{len(failed)} clip(s) failed, first {failed[0].id}: {failed[0].error}" if failed else ""
    return figures | {"valid": not failed, "invalid_reasons": reasons}


def reconstruction_figures(records: Sequence[Reconstructed], metrics: Sequence[str]) -> Figures:
    figures: Figures = {}
    for name in metrics:
        scored = [record for record in records if name in record.scores]
        figures |= {f"{name}_scored": len(scored), f"{name}_skipped": len(records) - len(scored)}
        if scored:
            values = np.array([record.scores[name] for record in scored])
            figures |= {name: float(values.mean())} | grouped_interval(
                name, values, [r.group for r in scored], LIMITS.get(name, (0, np.inf))
            )
    reasons = Counter(reason for record in records for reason in dict.fromkeys(record.skipped.values()))
    return figures | {
        "skipped_reasons": "; ".join(f"{text}, on {count} clip(s)" for text, count in reasons.most_common(20))
    }


def is_unspaced(text: str) -> bool:
    """Whether it is mostly in Chinese or Japanese characters, which have no words to count."""
    return (
        sum("\u3040" <= letter <= "\u9fff" or letter >= "\U00020000" for letter in text)
        > len(text.replace(" ", "")) / 2
    )


def transcript_figures(records: Sequence[Transcribed]) -> Figures:
    """In percent, over all clips together, on the text as it is written."""
    figures: Figures = {}
    units: dict[str, Any] = {"cer": jiwer.process_characters, "wer": jiwer.process_words}
    for name in ["cer"] if is_unspaced("".join(record.text for record in records)) else units:
        counts = [units[name](record.text, record.transcript) for record in records]
        errors = [count.substitutions + count.deletions + count.insertions for count in counts]
        lengths = [count.substitutions + count.deletions + count.hits for count in counts]
        figures[name] = 100 * sum(errors) / sum(lengths)
        figures |= ratio_interval(name, errors, lengths, [record.group for record in records])
    return figures


def classification_figures(records: Sequence[Classified]) -> Figures:
    """In percent: the mean and the standard deviation over the folds."""
    from sklearn.metrics import f1_score

    by_fold: dict[str, list[float]] = {"accuracy": [], "macro_f1": [], "majority_accuracy": []}
    for fold in sorted({record.fold for record in records}):
        labels, predicted = zip(*((r.label, r.predicted) for r in records if r.fold == fold), strict=True)
        majority = Counter(record.label for record in records if record.fold != fold).most_common(1)[0][0]
        by_fold["accuracy"].append(float(np.mean(np.array(labels) == np.array(predicted))))
        by_fold["macro_f1"].append(f1_score(labels, predicted, average="macro", zero_division=0))
        by_fold["majority_accuracy"].append(labels.count(majority) / len(labels))
    figures: Figures = {name: 100 * float(np.mean(values)) for name, values in by_fold.items()}
    figures |= {f"{name}_sd": 100 * float(np.std(by_fold[name], ddof=1)) for name in ("accuracy", "macro_f1")}
    counts = Counter(record.label for record in records)
    shares: Figures = {"classes": len(counts), "largest_class_percent": 100 * max(counts.values()) / len(records)}
    return figures | shares | {"folds": len(by_fold["accuracy"])}
