"""How much of each clip a codec gives back."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from speechsquad.config import Config, Whole, listed
from speechsquad.data.corpus import read_corpus
from speechsquad.data.csvfiles import write_table
from speechsquad.errors import extra
from speechsquad.metrics import Figures
from speechsquad.metrics.clips import coding_figures, reconstruction_figures
from speechsquad.records import CLIPS, Reconstructed, record_writer
from speechsquad.results.folders import PAIRS, SCORES, Run
from speechsquad.tasks.parts.clip_scoring import SPEAKER, Scorer
from speechsquad.tasks.parts.coding import check_some_passed, codec_loader, corpus_of, each, labels_of

Metric = Literal[
    "pesq_wb", "pesq_nb", "stoi", "speaker_similarity", "visqol", "mel_loss", "mel_loss_fullband", "mse",
    "spectral_convergence", "sdr", "si_sdr",
]  # fmt: skip
FOR_ALL = ["visqol", "mel_loss", "mse", "spectral_convergence", "sdr", "si_sdr"]
FOR_SPEECH, FOR_OTHERS = ["pesq_wb", "pesq_nb", "stoi", SPEAKER, *FOR_ALL], [*FOR_ALL, "mel_loss_fullband"]


def reconstruct(
    config: Config,
    run: Run,
    metrics: Annotated[list[Metric], BeforeValidator(listed), Field(min_length=1)] | None,
    speaker_model: str,
    visqol_mode: Literal["speech", "audio"] | None,
    pairs: Annotated[Whole, Field(ge=0)],
) -> Figures:
    corpus, load = corpus_of(config, run), codec_loader(config, needs_audio=True)
    is_speech = corpus.domain == "speech"
    names = [*dict.fromkeys(metrics or (FOR_SPEECH if is_speech else FOR_OTHERS))]
    mode = visqol_mode or ("speech" if is_speech else "audio")
    extra("pesq", "codecs")
    clips, speaker = read_corpus(corpus, config.seed), None
    labels: Figures = {"visqol_mode": mode} if "visqol" in names else {}
    labels["intervals_by"] = "group" if clips[0].group else "clip, so too narrow if clips share a speaker or source"
    unscored = {}
    if SPEAKER in names:
        from speechsquad.components import speaker as speakers

        try:
            speaker = speakers.speaker_model(speaker_model, config.placement.codec.device)
            labels["speaker_model"] = speaker[0]
        except speakers.NotFetched as error:
            if metrics:
                raise
            unscored[SPEAKER] = str(error)  # it was only one of the defaults, and the others can be had
    store = load()
    figures = labels_of(corpus, store, run) | labels | {"delay_ms": 1000 * store.delay_s}

    heard = {clip.id: run.folder / PAIRS / f"{n}-{clip.path.stem[:60]}" for n, clip in enumerate(clips[:pairs], 1)}
    scorer = Scorer(store, names, 16_000 if mode == "speech" else 48_000, speaker, heard, unscored)
    with record_writer(run.folder / CLIPS, Reconstructed) as write:
        records = each(config, lambda clip: write(scorer.record(clip)), clips, "Scoring")
    check_some_passed(records)
    rows = (
        [r.id, r.audio_s, r.bits, *map(r.scores.get, names), r.error or "; ".join(set(r.skipped.values()))]
        for r in records
    )
    write_table(run.folder / SCORES, ["clip", "seconds", "bits", *names, "why skipped"], rows)
    return figures | coding_figures(records) | reconstruction_figures(records, names)
