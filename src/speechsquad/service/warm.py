"""Keeps the service running from one point to the next, while they need the same one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechsquad.config import Config

if TYPE_CHECKING:
    from speechsquad.service.launching import Processes

NEEDS: Any = {"asr": True, "qa": True, "tts": True, "service": True, "timeout_s": True, "placement": True}


@dataclass
class Warm:
    needs: dict[str, Any]
    stack: ExitStack
    processes: "Processes"
    address: str
    loads: list[float] = field(default_factory=list)  # the streams in flight in each measurement so far


_kept: list[Warm] = []


@contextmanager
def warm_service(config: Config, folder: Path) -> Iterator[Warm]:
    """It outlives the block, until `release` or the next that differs. One that saw a failure is not used again."""
    from speechsquad.service.launching import Processes

    needs = config.model_dump(include=NEEDS)
    if _kept and (_kept[0].needs != needs or not _kept[0].processes.all_alive()):
        release()
    try:
        if _kept:
            _kept[0].processes.share_logs(folder)
        else:
            _kept.append(Warm(needs, stack := ExitStack(), processes := Processes(folder, stack), ""))
            _kept[0].address = processes.serve(config)
        with _kept[0].processes.watched():
            yield _kept[0]
    except BaseException:
        release()
        raise


def release() -> None:
    while _kept:
        _kept.pop().stack.close()
