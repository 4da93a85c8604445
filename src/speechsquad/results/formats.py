"""How a figure is titled and written, alike in the terminal and in the report."""

from speechsquad.metrics import Figures

FEW_SAMPLES = "* too few questions to support this percentile"
EARLY = "An early answer began before its question's last chunk was sent, and counts with a latency of 0."

RECONSTRUCTION = {
    "pesq_wb": "PESQ\nWB",
    "pesq_nb": "PESQ\nNB",
    "stoi": "STOI",
    "speaker_similarity": "speaker\nsimilarity",
    "visqol": "ViSQOL",
    "mel_loss": "mel\nloss",
    "mel_loss_fullband": "mel loss,\nfull band",
    "mse": "MSE",
    "spectral_convergence": "spectral\nconvergence",
    "sdr": "SDR\ndB",
    "si_sdr": "SI-SDR\ndB",
}
_FORMATS = dict.fromkeys(RECONSTRUCTION, ".3f") | {"mse": ".2e", "sdr": ".1f", "si_sdr": ".1f"}
_FORMATS |= {"questions_per_s": ".2f", "bitrate_bps": ".0f", "mos": ".2f", "predicted_mos": ".2f"}
LABELS = {"data": "Data", "audio": "Audio", "corpus": "Corpus", "speaker_model": "Speaker model"}
LABELS |= {
    "visqol_mode": "ViSQOL mode",
    "split_by": "Split by",
    "intervals_by": "Intervals by",
    "skipped_reasons": "Skipped",
}


def cell(figures: Figures, key: str) -> str:
    value = figures.get(key, "")
    mark = "*" if figures.get(key.removesuffix("_ms") + "_supported") is False else ""
    return number(key, value) + mark if isinstance(value, float) else str(value)


def fewer_scored(figures: Figures, key: str) -> str:
    scored = figures.get(f"{key}_scored")
    return "" if scored in (None, figures.get("clips")) else f"n={scored}"


def number(key: str, value: float) -> str:
    return format(value, _FORMATS.get(key.removeprefix("shared_").removesuffix("_low").removesuffix("_high"), ".1f"))
