"""The typed form of a resolved config, and the step from a `_target_` to an object."""

import inspect
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_type_hints

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from speechsquad.errors import Problem

M = TypeVar("M", bound=BaseModel)

MAX_STREAMS = 100_000
Stage = Literal["asr", "qa", "tts"]
STAGES: tuple[Stage, ...] = get_args(Stage)


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _address(value: str) -> str:
    match = re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):(\d{1,5})", value)
    if not match or not 0 < int(match[2]) < 65536:
        raise ValueError("should be HOST:PORT")
    return value


def _device(value: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", value):
        raise ValueError("should be cpu, cuda or cuda:NUMBER")
    return value


def _cores(value: object) -> object:
    """A list, one number, or a range as `taskset` writes it."""
    if span := re.fullmatch(r"(\d{1,4})-(\d{1,4})", str(value)):
        return list(range(int(span[1]), int(span[2]) + 1))
    return [value] if isinstance(value, int) else value


def _captures(pattern: re.Pattern[str]) -> re.Pattern[str]:
    if not pattern.groups:
        raise ValueError("should have a part in parentheses")
    return pattern


def listed(value: object) -> object:
    """One value stands for a list of it."""
    return value if isinstance(value, list) else [value]


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Count = Annotated[Whole, Field(ge=1)]
Positive = Annotated[float, BeforeValidator(_not_boolean), Field(gt=0, allow_inf_nan=False)]
Seconds = Positive
Rate = Annotated[Whole, Field(ge=8_000, le=192_000)]
Address = Annotated[str, AfterValidator(_address)]
UserPath = Annotated[
    Path,
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    AfterValidator(lambda path: path.expanduser().absolute()),
]
Target = dict[str, Any]  # `_target_` and its arguments


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, protected_namespaces=())


class Data(Settings):
    name: Literal["sample", "squad"]
    path: UserPath | None
    manifest: UserPath | None
    voices: Annotated[list[str], Field(min_length=1)]


class Corpus(Settings):
    name: str
    domain: Literal["speech", "music", "sound", "general"]
    path: UserPath | None
    split: str | None
    clips: Count | None
    table: str | None
    transcripts: bool
    file: str | None
    label: str | None
    fold: str | None
    group: str | None
    text: str | None
    from_name: dict[Literal["label", "group", "fold"], Annotated[re.Pattern[str], AfterValidator(_captures)]]
    hub: str | None
    hub_split: str
    hub_splits: dict[str, str]


class LinearRecipe(Settings):
    epochs: Count
    batch_size: Count
    learning_rate: Positive
    standardize: bool


class CtcRecipe(Settings):
    units: Annotated[Count, Field(le=8192)]
    layers: Annotated[Count, Field(le=16)]
    batch_size: Count
    learning_rate: Positive
    max_epochs: Count
    patience: Count


class Compute(Settings):
    device: Annotated[str, AfterValidator(_device)] = "cpu"


class Place(Compute):
    precision: str | None = None
    threads: Count | None = None
    process: bool = False
    cores: Annotated[list[Annotated[Whole, Field(ge=0)]], BeforeValidator(_cores), Field(min_length=1)] | None = None
    replicas: Annotated[Count, Field(le=256)] = 1
    python: UserPath | None = None


class Placement(Settings):
    workers: Count | None
    threads: Count | None
    asr: Place
    qa: Place
    tts: Place
    codec: Compute

    def of(self, stage: Stage) -> Place:
        return getattr(self, stage)


class Service(Settings):
    work_ahead: bool
    oldest_first: bool
    reuse_no_answer: bool
    batch_size: Count
    max_streams: Count
    idle_timeout_s: Annotated[Seconds, Field(le=86_400)]


class Load(Settings):
    name: Literal["closed", "poisson"]
    duration_s: Seconds | None
    rate: Annotated[Seconds, Field(le=100_000)] | None = None
    max_in_flight: Annotated[Count, Field(le=MAX_STREAMS)] | None = None


class Generator(Settings):
    workers: Annotated[Count, Field(le=1024)] | None
    channels: Annotated[Count, Field(le=10_000)] | None
    lost_after_s: Seconds


class Connection(Settings):
    tls: bool | None
    ca: UserPath | None
    certificate: UserPath | None
    key: UserPath | None


class Rough(Settings):
    snr_db: Annotated[float, BeforeValidator(_not_boolean), Field(ge=-30, le=100)] | None
    lead_ms: Annotated[Whole, Field(ge=0, le=30_000)]
    tail_ms: Annotated[Whole, Field(ge=0, le=30_000)]


class Answers(Settings):
    keep: Annotated[Whole, Field(ge=0, le=5000)]
    judge: bool


class Config(Settings):
    task: Target
    asr: Target
    qa: Target
    tts: Target
    codec: Target
    placement: Placement
    service: Service
    load: Load
    generator: Generator
    connection: Connection
    data: Data
    corpus: Corpus | None = None
    rough: Rough
    answers: Answers
    streams: Annotated[Count, Field(le=MAX_STREAMS)]
    chunk_size: Annotated[Whole, Field(ge=10, le=10_000)]
    questions: Annotated[Count, Field(le=10_000_000)] | None
    seed: Whole
    target: Address | None
    timeout_s: Seconds
    answer_format: Literal["float32", "int16"]
    experiment: Annotated[str, Field(min_length=1)]
    repeats: Annotated[Count, Field(le=1000)]
    repeat: Whole
    resume: bool
    stop_above_ms: Positive | None
    objectives: list[str] | None


def validated(model: type[M], values: dict[str, Any], group: str = "", keys: dict[str, str] | None = None) -> M:
    """`keys` has the user's name for each value that was set outside the group."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(filter(None, (group, *map(str, first["loc"]))))
        if outside := (keys or {}).get(str(first["loc"][0])):
            key = outside
            if first["type"] == "extra_forbidden":
                raise Problem(f"{key}={first['input']}: the {group} engine chosen has no such choice") from error
        if first["type"] == "missing":
            raise Problem(f"{key} must be set") from error
        if first["type"] == "extra_forbidden":
            raise Problem(f"{key} is not a setting") from error
        message = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise Problem(f"{key}={first['input']}: {message}") from error


def bound(
    group: str, settings: Target, demanded: dict[str, tuple[str, Any]] | None = None, **offered: Any
) -> Callable[[], Any]:
    """Check a group's settings against the signature of its `_target_`, and return the call that is not yet made.

    The target also gets each of `offered` that it has a parameter for, unless the settings give one. It must
    take each of `demanded`, which holds the key that the user set and its value.
    """
    from hydra.utils import get_object

    logging.getLogger("hydra.utils").disabled = True  # it would print the error that it raises
    settings = settings | {name: value for name, (_, value) in (demanded or {}).items()}
    name = settings.get("_target_")
    if not isinstance(name, str):
        raise Problem(f"{group}._target_ must name a class or function")
    try:
        target = get_object(name)
    except (ImportError, ValueError) as error:
        ours = name.startswith(f"{__package__}.")
        remedy = "" if ours else ". Code of your own must be installed, or in a folder on PYTHONPATH."
        raise Problem(f"{group}: cannot import {name}: {error.__cause__ or error}{remedy}") from error
    hints = get_type_hints(target.__init__ if inspect.isclass(target) else target, include_extras=True)
    parameters = inspect.signature(target).parameters.values()
    given = {p.name: offered[p.name] for p in parameters if p.name in offered and p.name not in settings}
    fields: dict[str, Any] = {
        p.name: (hints.get(p.name, Any), ... if p.default is p.empty else p.default)
        for p in parameters
        if p.name not in given and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    rules = Settings.model_config | ConfigDict(arbitrary_types_allowed=True)
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        rules["extra"] = "allow"
    arguments = {key: value for key, value in settings.items() if key != "_target_"}
    keys = {name: key for name, (key, _) in (demanded or {}).items()}
    checked = validated(create_model(group, __config__=rules, **fields), arguments, group, keys)
    return lambda: target(**dict(checked), **given)
