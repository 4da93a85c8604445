"""`make test-slurm`: sweeps on a one-node Slurm of our own, on loopback. It needs root, slurmctld, slurmd and munge."""

import os
import socket
import subprocess
from contextlib import ExitStack

import pytest

from speechsquad.results.folders import Sweep
from tests.command import run, start
from tests.support import mlflow_runs, squad_file, wait_until

CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=4000 Gres=gpu:1
PartitionName=all Nodes={host} Default=YES
"""


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        ports = one.getsockname()[1], two.getsockname()[1]
    (folder / "slurm.conf").write_text(CONF.format(host=socket.gethostname().split(".")[0], ports=ports, folder=folder))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    (folder / "key").write_bytes(os.urandom(128))
    env = {"SLURM_CONF": str(folder / "slurm.conf")}
    files = {"socket": "munge.socket", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
    munged = ["munged", "--foreground", "--force", *(f"--{flag}={folder / name}" for flag, name in files.items())]

    def ask(*command):
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True).stdout

    with ExitStack() as stack:
        for command in (munged, ["slurmctld", "-D"], ["slurmd", "-D"]):
            stack.callback(stack.enter_context(subprocess.Popen(command, env=os.environ | env)).terminate)
            wait_until((folder / "munge.socket").exists, 20)
        wait_until(lambda: "idle" in ask("sinfo"), 30)
        yield env, ask


def test_timed_points_get_the_node_to_themselves_and_only_the_submitter_logs(tmp_path, slurm):
    env, ask = slurm
    words = "runner=slurm", "streams=1,2", "questions=3", f"data.path={squad_file(tmp_path)}", "hydra.sweep.dir=sweep"
    assert "Report:" in run(tmp_path, *words, env=env).stdout
    first, second = sorted(Sweep.open(tmp_path / "sweep").runs(), key=lambda point: point.started)
    assert first.ended < second.started and first.summary()["f1"] == second.summary()["f1"] == 100
    assert ask("scontrol", "show", "job").count("NumCPUs=16") == 2 and len(mlflow_runs(tmp_path)[1]) == 3
    assert not [*tmp_path.glob("sweep/.submitit/*/*.pkl")]


def test_a_gpu_is_asked_for_and_an_interrupt_cancels_the_jobs(tmp_path, slurm):
    env, ask = slurm
    words = "runner=slurm", "placement=single,cuda", "questions=999", f"data.path={squad_file(tmp_path)}"
    with start(tmp_path, *words, "hydra.sweep.dir=sweep", env=env) as process:
        wait_until((tmp_path / "sweep/0/requests.jsonl").exists)
        assert "gpu:1" in ask("squeue", "--format=%b")
        process.terminate()
        process.communicate(timeout=60)
    wait_until(lambda: not ask("squeue", "--noheader"), 60)
