"""Makes a listening test from the answers of runs; or, given its ratings, adds a MOS to those runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from speechsquad.components.web import Url
from speechsquad.config import Config, Count, UserPath, listed
from speechsquad.data.csvfiles import check_spelling
from speechsquad.data.ratings import read_ratings
from speechsquad.errors import Problem
from speechsquad.files import read_text, write_json
from speechsquad.metrics.opinion import Rating, careless_raters, mos_figures
from speechsquad.results import tracking
from speechsquad.results.finding import find_study, runs_in
from speechsquad.results.folders import ANSWERS, RATINGS, RUN, Run
from speechsquad.results.formats import cell
from speechsquad.results.listening import KEY, Key, write_test
from speechsquad.tasks.parts.questions import speaker

GIVEN = "ratings.json"  # all that a test has been given so far
VOICE = "en_US-ljspeech-medium"  # of the attention and known-answer items


def listen(
    config: Config,
    run: Run,
    runs: Annotated[list[str], BeforeValidator(listed)] | None,
    clips: Annotated[Count, Field(le=1000)],
    audio_url: Url,
    folder: UserPath | None,
    ratings: Annotated[list[UserPath], BeforeValidator(listed)] | None,
) -> None:
    if ratings:
        if not folder:
            raise Problem("With task.ratings, give the folder of their test as task.folder")
        _score(folder, [file for path in ratings for file in (sorted(path.glob("*.csv")) if path.is_dir() else [path])])
        return
    if ((folder := folder or run.folder / "test") / KEY).exists():
        raise Problem(f"{folder} holds a test already; give its ratings as task.ratings, or choose another task.folder")
    found = {r.id: r for name in runs or [None] for r in runs_in(find_study(name)) if r.summary()}  # type: ignore[list-item]
    key = Key(runs={id: str(found[id].folder) for id in found})
    sets = write_test(folder, key, _answers([*found.values()], clips), speaker(VOICE), audio_url, config.seed)
    print(f"{len(key.clips)} clips of {len(found)} run(s). For colleagues: {folder / 'listen.html'}")
    print(f"For Mechanical Turk: mturk.html and mturk.csv ({sets} tasks), with audio/ served at {audio_url}")
    print(f"Keep {KEY} to yourself. Then: task=listen task.folder={folder} task.ratings=FILE_OR_FOLDER")


def _answers(runs: Sequence[Run], count: int) -> list[tuple[str, Path]]:
    """To the same questions in every run, and first to those where the words are the same too."""
    kept = []
    for run in runs:
        kept.append({r.id: r for r in run.outcomes if (run.folder / ANSWERS / f"{r.number}.wav").exists()})
        if not kept[-1]:
            raise Problem(
                f"{run.folder} has no answer audio: only the main job keeps some, of answers that are not empty"
            )
    if not kept or not (common := [id for id in kept[0] if all(id in others for others in kept)]):
        raise Problem("No question has its answer's audio in all of these runs")
    if len(common) < count:
        print(
            f"Only {len(common)} question(s) have a kept answer that is not empty in every run; task.clips is {count}"
        )
    chosen = sorted(common, key=lambda id: len({answers[id].answer for answers in kept}))[:count]
    return [
        (run.id, run.folder / ANSWERS / f"{answers[id].number}.wav")
        for run, answers in zip(runs, kept, strict=True)
        for id in chosen
    ]


def _score(test: Path, files: Sequence[Path]) -> None:
    try:
        key = Key.model_validate_json(read_text(test / KEY))
    except ValidationError as error:
        raise Problem(f"{test / KEY} is not the key of a listening test") from error
    names = {*key.clips, *key.attention, *key.known}
    given = [Rating(*rating) for file in files if file != test / "mturk.csv" for rating in read_ratings(file, names)]
    again = {(rating.rater, rating.clip) for rating in given}
    earlier = TypeAdapter(list[Rating]).validate_json(read_text(test / GIVEN)) if (test / GIVEN).exists() else []
    given += (rating for rating in earlier if (rating.rater, rating.clip) not in again)
    check_spelling((rating.rater for rating in given), "The ratings have the raters")
    write_json(test / GIVEN, [*map(vars, given)])
    removed = careless_raters(given, key.attention, key.known)
    for rater, reason in removed.items():
        print(f"Left out {rater}, who {reason}")
    runs = [_found_again(id, Path(folder), test) for id, folder in key.runs.items()]
    if not (kept := [rating for rating in given if rating.rater not in removed]):
        raise Problem("No rater passed the checks, so there is no MOS")
    for run in runs:
        if own := [rating for rating in kept if key.clips.get(rating.clip) == run.id]:
            figures = mos_figures(own) | {"mos_raters_removed": len(removed)}
            write_json(run.folder / RATINGS / f"{min(key.clips)}.json", [vars(rating) for rating in own])
            run.write_summary({k: v for k, v in run.summary().items() if not k.startswith("mos")} | figures)
            bounds = " to ".join(cell(figures, f"mos_{side}") or "?" for side in ("low", "high"))
            print(f"{run.name}: MOS {cell(figures, 'mos')} ({bounds}), from {figures['mos_raters']} rater(s)")
    for run in runs:
        tracking.add_figures(run, {key: value for key, value in run.summary().items() if key.startswith("mos")})


def _found_again(id: str, folder: Path, test: Path) -> Run:
    """If its folder or its sweep's has been used since, it was moved aside."""
    for place in (folder, *folder.glob("earlier-*"), *folder.parent.glob(f"earlier-*/{folder.name}")):
        if (place / RUN).exists() and (run := Run.open(place)).id == id:
            return run
    raise Problem(f"{folder} no longer holds the run that was tested; put its new place in {test / KEY}")
