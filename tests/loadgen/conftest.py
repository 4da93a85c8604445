import contextlib
import tempfile

import pytest

from speechsquad.loadgen.generator import generate
from speechsquad.loadgen.plan import Closed, Plan, Server, SpokenQuestion
from speechsquad.metrics.benchmark import benchmark_figures
from speechsquad.metrics.tally import Tally
from speechsquad.records import RECORDS, Record, read_records
from tests.support import scripted


@pytest.fixture
def measure(tmp_path):
    """Runs the generator against a handler or an address. Gives the figures, and keeps `measure.records`."""

    def measure(handler, streams=3, questions=6, seconds=0.25, arrivals=None, options=(), **settings):
        server = {"timeout_s": 10} | {k: settings.pop(k) for k in ("timeout_s", "answer_format") if k in settings}
        shape = {key: settings.pop(key) for key in ("duration_s", "channels") if key in settings}
        size = int(seconds * 16000) * 2
        *measured, filler = (
            SpokenQuestion(str(i), "Who?", (), f"passage {i}", 0, size, 0.05) for i in range((questions or 9) + 1)
        )
        serving = contextlib.nullcontext(handler) if isinstance(handler, str) else scripted(handler, options=options)
        with serving as address, tempfile.TemporaryFile() as audio:
            audio.truncate(size)
            plan = Plan(
                Server(address, **server), arrivals or Closed(streams), 100, measured, [filler], questions, **shape
            )
            faults = generate(plan, audio, tmp_path, **settings)
        measure.records = list(read_records(tmp_path / RECORDS, Record))
        measure.measured = sorted((r for r in measure.records if r.number is not None), key=lambda r: r.number)
        return benchmark_figures(Tally(measure.records), None if arrivals else streams, faults)

    return measure
