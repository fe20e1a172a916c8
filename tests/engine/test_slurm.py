"""A real one-node SLURM, in a network namespace of its own."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

import runner
from tests.support import AXIOMSWEEP, assert_same_cube, process, stored_trials, until, write

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 State=UNKNOWN
PartitionName=debug Nodes={host} Default=YES State=UP
"""
OPTIONS = {"cores": 1, "memory": "2GB", "walltime": "00:10:00", "scheduler_options": {"host": "127.0.0.1"}}


@pytest.fixture(scope="module")
def on_node(need):
    """Return a function that runs a command on the cluster's login node."""
    need("munged", "slurmctld", "slurmd", "sbatch", "unshare", "nsenter", "ip", root=True)
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(host=socket.gethostname().split(".")[0], folder=folder)
        )
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        env, log = {"SLURM_CONF": str(folder / "slurm.conf")}, folder / "log.txt"
        files = [
            f"--{flag}={folder}/munge.{end}"
            for flag, end in {
                "key-file": "key",
                "socket": "sock",
                "pid-file": "pid",
                "seed-file": "seed",
            }.items()
        ]
        network = 'ip link set lo up && ip addr add 127.0.0.2/8 dev lo && exec "$@"'
        munge = stack.enter_context(
            process("unshare", "--net", "sh", "-c", network, "sh", "munged", "-F", "-f", *files, log=log)
        )
        until((folder / "munge.sock").exists)
        inside = ("nsenter", f"--target={munge.pid}", "--net")
        for daemon in ("slurmctld", "slurmd"):
            stack.enter_context(process(*inside, daemon, "-D", log=log, env=env))

        def call(*words, **more):
            done = subprocess.run(
                [*inside, *map(str, words)],
                env=os.environ | env | more,
                capture_output=True,
                text=True,
                timeout=240,
            )
            return done.stdout + done.stderr

        until(lambda: "idle" in call("sinfo"))
        yield call
        call("scancel", "--user=root")
        until(lambda: not call("squeue", "--noheader"))


def test_a_submitted_sweep_survives_cancelled_jobs_and_a_cancelled_driver(on_node, travelling):
    write({"profiles": {"hpc": {"kind": "slurm", "jobs": 2, "options": OPTIONS}}}, "cluster.yaml")
    cube = "results/sweep.zarr"

    def workers():
        return set(
            on_node("squeue", "--noheader", "--format=%i", "--name=dask-worker", "--states=running").split()
        )

    assert "Submitted as SLURM job" in on_node(*AXIOMSWEEP, "submit", "sweep.yaml", NAP="0.5")
    until(lambda: stored_trials(cube))
    assert runner.status(cube).state == "running"
    first = workers()
    on_node("scancel", *first)
    until(lambda: len(workers() - first) == 2)
    before = stored_trials(cube)
    until(lambda: stored_trials(cube) > before)
    assert on_node(*AXIOMSWEEP, "cancel", cube).startswith("interrupted")
    until(lambda: not on_node("squeue", "--noheader"))

    write(
        {"profiles": {"hpc": {"kind": "slurm", "adapt": {"maximum": 2}, "options": OPTIONS}}}, "cluster.yaml"
    )
    on_node(*AXIOMSWEEP, "submit", "sweep.yaml")
    until(lambda: not on_node("squeue", "--noheader"))
    assert on_node(*AXIOMSWEEP, "status", cube).startswith("finished: 2,000 of 2,000")
    assert_same_cube(cube, travelling)


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ({"queue": "nowhere"}, "invalid partition"),
        ({"job_script_prologue": ["exit 1"]}, "ended without connecting"),
    ],
)
def test_worker_jobs_that_cannot_start_end_the_run(option, expected, on_node):
    write({"profiles": {"hpc": {"kind": "slurm", "options": OPTIONS | option}}}, "cluster.yaml")
    printed = on_node(*AXIOMSWEEP, "run", write({"measure": "seeding-hit", "seeds": 5}))
    assert expected in printed
    assert "Traceback" not in printed
