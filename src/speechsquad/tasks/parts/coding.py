"""What the tasks with a codec share: loading it, and taking a corpus's clips through it on all cores."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tqdm.contrib.concurrent import thread_map

from speechsquad.audio import Samples
from speechsquad.components.codec.store import Store
from speechsquad.components.devices import use_device
from speechsquad.config import Config, Corpus, bound
from speechsquad.data.corpus import SAMPLE, Clip, corpus_label
from speechsquad.errors import Problem, cause
from speechsquad.files import file_digest
from speechsquad.metrics import Figures
from speechsquad.records import ClipRecord
from speechsquad.results.environment import write_environment
from speechsquad.results.folders import Run
from speechsquad.service.engines import describe, workers

T = TypeVar("T")

CODEC_SETTINGS = ("codec", "placement.codec")


def codec_loader(config: Config, needs_audio: bool) -> Callable[[], Store]:
    """Check the codec's settings, loading nothing yet."""
    load = bound("codec", config.codec, device=config.placement.codec.device, needs_audio=needs_audio)

    def store() -> Store:
        codec = load()
        if needs_audio and not hasattr(codec, "decode"):
            raise Problem(f"The codec {codec.version} is only an encoder, for task=ctc and task=classify")
        return Store(codec, SAMPLE / "ljspeech-where-1.flac")

    return store


def corpus_of(config: Config, run: Run) -> Corpus:
    if not config.corpus:
        raise Problem("This task needs a corpus")
    use_device(config.placement.codec.device)
    run.depends_on(*CODEC_SETTINGS, "corpus", "placement.workers")
    return config.corpus


def labels_of(corpus: Corpus, store: Store, run: Run) -> Figures:
    labels = write_environment(run.folder, {"codec": describe(store.codec)})
    return {"corpus": corpus_label(corpus), "domain": corpus.domain, "codec": store.codec.version, **labels}


def each(config: Config, work: Callable[[Any], T], items: Sequence[Any], doing: str) -> list[T]:
    """A clip on each core is faster than all cores on each clip."""
    return thread_map(work, items, max_workers=workers(config), desc=doing, leave=False, delay=1)


def identity(clip: Clip) -> dict[str, Any]:
    """The first fields of its record."""
    return {"id": clip.id, "content": file_digest(clip.path), "group": clip.group or clip.id}


def probe_inputs(
    config: Config, store: Store, clips: Sequence[Clip], keep: Callable[[Samples, float], T]
) -> list[tuple[ClipRecord, T | None]]:
    """Encode every clip. Of its latents and its length, only what `keep` makes stays in memory."""

    def encode(clip: Clip) -> tuple[ClipRecord, T | None]:
        record = ClipRecord(**identity(clip))
        try:
            encoding = store.encoding(clip.path)
            record.audio_s, record.bits = encoding.seconds, store.codec.bits(encoding.encoded)
            record.took_s = encoding.took_s
            return record, keep(store.latents(encoding), encoding.seconds)
        except OSError:
            raise
        except Exception as error:
            record.error = cause(error)
            return record, None

    found = each(config, encode, clips, "Encoding")
    check_some_passed([record for record, _ in found])
    return found


def check_some_passed(records: Sequence[ClipRecord]) -> None:
    if all(record.error for record in records):
        raise Problem(f"Every clip failed, first {records[0].id}: {records[0].error}")
