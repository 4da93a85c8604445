"""Runs the command as users do, in a process of its own."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from speechsquad import cli

RUN_PY = sys.executable, Path(__file__).parents[1] / "run.py"
TIMEOUT_S = 300
# The service would fill idle cores, which other tests need. For those that are not about the service's own work.
THRIFTY = "service.work_ahead=false", "placement.threads=1"
OURS = "speechsquad.runner", "speechsquad.tasks.benchmark", "speechsquad.results.report"
# Importing these is most of a short command's time, so `run` forks from a process that has done so.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [__name__, *OURS, "mlflow", "mlflow.store.tracking.sqlalchemy_store", "scipy.signal", "torch"]
)


def start(folder, *words, env=None, command=RUN_PY):
    """`python run.py WORDS`, working in `folder`."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, *map(str, words)], cwd=folder, env=_environment(env), **pipes)


def run(folder, *words, status=0, env=None, command=None):
    if command or "runner=parallel" in words:  # a fork would wait for joblib's idle workers
        with start(folder, *words, env=env, command=command or RUN_PY) as process:
            try:
                out, err = process.communicate(timeout=TIMEOUT_S)
            finally:
                process.kill()
        ended = process.returncode
    else:
        with tempfile.TemporaryDirectory() as scratch:
            outputs = Path(scratch, "out"), Path(scratch, "err")
            forked = FORKS.Process(target=_main, args=(folder, [*map(str, words)], _environment(env), outputs))
            forked.start()
            try:
                forked.join(TIMEOUT_S)
            finally:
                forked.kill()
            ended, (out, err) = forked.exitcode, (path.read_text() for path in outputs)
    assert ended == status, err[-3000:] + out
    return subprocess.CompletedProcess(words, ended, out, err)


def summary(folder, *words, **options):
    run(folder, "hydra.run.dir=run", *words, **options)
    return json.loads((folder / "run/summary.json").read_text())


def _environment(more):
    return {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"} | (more or {})


def _main(folder, words, environment, outputs):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = [str(Path(path).absolute()) for path in environment.get("PYTHONPATH", "").split(os.pathsep) if path]
    for number, path in enumerate(outputs, 1):
        with path.open("w") as file:
            os.dup2(file.fileno(), number)
    sys.argv = ["speechsquad", *words]
    cli.main()
