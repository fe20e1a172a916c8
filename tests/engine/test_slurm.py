"""A real one-node SLURM in namespaces of its own. Root runs its daemons, and an ordinary user the sweeps."""

import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import psutil
import pytest

import runner
from tests.engine.forking import AXIOMSWEEP, Forker
from tests.engine.servers import NAPPING
from tests.support import QUICK, ROOT, assert_same_cube, process, stored_trials, until, write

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
Prolog={folder}/prolog
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 State=UNKNOWN
PartitionName=debug Nodes={host} Default=YES State=UP
PartitionName=hidden Nodes={host} Hidden=YES State=UP
PartitionName=short Nodes={host} MaxTime=04:00:00 State=UP
PartitionName=closed Nodes={host} State=DRAIN
"""
NOBODY = 65534
OPTIONS = {"cores": 1, "memory": "2GB", "walltime": "00:10:00", "scheduler_options": {"host": "127.0.0.1"}}
OPTIONS["nanny"] = False  # half the interpreters
PLAIN = {"scheduler_options": {"host": "127.0.0.1", "dashboard": False}}  # which a new driver loads slowly
POLL = 0.05


@dataclass
class Site:
    inside: tuple[str, ...]
    env: dict[str, str]
    folder: Path
    forker: Forker | None = None

    def started(self, *words, **env):
        """Start an axiomsweep command as the user."""
        Path("log.txt").unlink(missing_ok=True)
        Path("log.txt").touch()
        os.chown("log.txt", NOBODY, NOBODY)
        return self.forker.start(AXIOMSWEEP, *words, env=env)

    def axiomsweep(self, *words, **env):
        with self.started(*words, **env) as command:
            assert command.wait(240) is not None
        return Path("log.txt").read_text()

    def command(self, *words):
        user = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        return [*self.inside, *user, "env", f"--chdir={self.folder}/home", *map(str, words)]

    def user(self, *words, **env):
        return self._run(self.command(*words), env)

    def admin(self, *words):
        return self._run([*self.inside, *words], {})

    def _run(self, command, env):
        done = subprocess.run(
            command, env=os.environ | self.env | env, capture_output=True, text=True, timeout=240
        )
        return done.stdout + done.stderr

    def jobs(self, *choice):
        return set(self.admin("squeue", "--all", "--noheader", "--format=%i", *choice).split())


def mounts_for_the_user(folder):
    """Return commands that show Python and the checkout, and nothing else, of folders such as /root."""
    needed = sorted({Path(each).resolve() for each in (sys.base_prefix, sys.prefix, ROOT)})
    closed = {
        path: next((each for each in reversed(path.parents) if not each.stat().st_mode & 0o001), None)
        for path in needed
    }
    kept = {path: folder / f"kept{number}" for number, path in enumerate(needed) if closed[path]}

    def bind(source, target):
        return [["mkdir", "-p", target], ["mount", "--bind", source, target]]

    commands = [command for path, copy in kept.items() for command in bind(path, copy)]
    commands += [["mount", "-t", "tmpfs", "-o", "mode=755", "none", top] for top in {closed[p] for p in kept}]
    commands += [command for path, copy in kept.items() for command in bind(copy, path)]
    return [shlex.join(map(str, command)) for command in commands]


@pytest.fixture(scope="module")
def cluster(need, run, tmp_path_factory):
    need("munged", "slurmctld", "slurmd", "sbatch", "unshare", "nsenter", "setpriv", "ip", root=True)
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(host=socket.gethostname().split(".")[0], folder=folder)
        )
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        (folder / "prolog").write_text(f"#!/bin/sh\n! /bin/rm {folder}/fail-once\n")
        (folder / "prolog").chmod(0o755)
        # The user reads the kernels that root has compiled.
        run(TINY, tmp_path_factory.mktemp("warm") / "cube.zarr")
        kernels = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("axiomsweep")
        (folder / "kernels").mkdir()
        (home := folder / "home").mkdir()
        os.chown(home, NOBODY, NOBODY)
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
        steps = ["ip link set lo up", "ip addr add 127.0.0.2/8 dev lo"]
        steps += [shlex.join(["mount", "--bind", kernels, f"{folder}/kernels"]), *mounts_for_the_user(folder)]
        alone = ("unshare", "--net", "--mount", "sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh")
        munge = stack.enter_context(process(*alone, "munged", "-F", "-f", *files, log=log))
        until((folder / "munge.sock").exists)
        inside = ("nsenter", f"--target={munge.pid}", "--net", "--mount")
        own = {"HOME": str(home), "NUMBA_CACHE_DIR": str(folder / "kernels"), "PYTHONPATH": str(ROOT)}
        site = Site(
            inside, env | own | QUICK | {"TMPDIR": str(home), "DASK_CONFIG": str(home / "dask")}, folder
        )
        site.forker = stack.enter_context(contextlib.closing(Forker(site.command(), site.env)))
        for daemon in ("slurmctld", "slurmd"):
            stack.enter_context(process(*inside, daemon, "-D", log=log, env=env))
        until(lambda: "idle" in site.admin("sinfo"))
        assert site.user("id", "-u").strip() == str(NOBODY)
        yield site


@pytest.fixture
def site(cluster, monkeypatch):
    """Return the cluster, in an empty folder of the user's, and leave no job or process behind."""
    work = tempfile.mkdtemp(dir=cluster.folder / "home")
    os.chown(work, NOBODY, NOBODY)
    monkeypatch.chdir(work)
    yield cluster
    cluster.admin("scancel", f"--user={NOBODY}")
    until(lambda: not cluster.jobs())
    _, left = psutil.wait_procs(_processes_in(work), timeout=10)
    for each in left:
        each.kill()
    assert not left


def _processes_in(folder):
    """SLURM loses track of a worker that outlives its job's shell."""
    every = psutil.process_iter(["cwd", "uids"])
    return [each for each in every if each.info["cwd"] == folder and each.info["uids"].real == NOBODY]


def choose(options=None, **profile):
    hpc = {"kind": "slurm", "poll": POLL, "options": OPTIONS | (options or {}), **profile}
    write({"profiles": {"hpc": hpc}}, "cluster.yaml")


CUBE = "results/sweep.zarr"
TINY = {"measure": "seeding-hit", "seeds": 5}


def test_a_sweep_on_a_hidden_partition_survives_cancelled_jobs_and_a_requeued_driver(site, long, monkeypatch):
    def workers():
        return site.jobs("--name=dask-worker", "--states=running")

    def status():
        return site.axiomsweep("status", CUBE, SQUEUE_STATES="all")

    choose(PLAIN | {"queue": "hidden", "worker_extra_args": ["--preload", NAPPING]}, jobs=2)
    printed = site.axiomsweep("submit", "sweep.yaml", NAP="0.002", SQUEUE_STATES="all")
    assert "Submitted as SLURM job" in printed
    driver = printed.split()[4].rstrip(".")
    until(lambda: stored_trials(CUBE))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")  # as on a machine without SLURM
        assert runner.status(CUBE).state == "running"
    assert not site.user("squeue", "--noheader")
    assert not site.jobs("--states=cancelled", "--partition=hidden")
    first = workers()
    site.user("scancel", *first)
    until(lambda: len(workers() - first) == 2)
    before = stored_trials(CUBE)
    until(lambda: stored_trials(CUBE) > before)

    assert not site.user("scontrol", "requeue", driver)
    until(lambda: site.jobs("--states=pending") == {driver} and not site.jobs("--states=completing"))
    assert status().startswith("queued")
    assert "already has a driver" in site.axiomsweep("submit", "sweep.yaml")
    before = stored_trials(CUBE)
    site.admin("scontrol", "update", f"JobId={driver}", "StartTime=now")
    until(lambda: stored_trials(CUBE) > before, seconds=200)
    assert site.axiomsweep("cancel", CUBE, SCANCEL_STATE="PENDING").startswith("interrupted")
    until(lambda: not site.jobs())
    assert status().startswith("interrupted")

    choose(PLAIN, adapt={"maximum": 2})
    site.axiomsweep("submit", "sweep.yaml")
    until(lambda: not site.jobs())
    assert status().startswith("finished: 24,000 of 24,000")
    assert_same_cube(CUBE, long)


def test_a_driver_past_the_partitions_time_limit_is_explained(site):
    choose({"queue": "short"})
    assert "PartitionTimeLimit" in site.axiomsweep("submit", write(TINY))
    printed = site.axiomsweep("status", CUBE)
    assert printed.startswith("queued")
    assert "PartitionTimeLimit" in printed
    assert site.axiomsweep("cancel", CUBE).startswith("interrupted")


def test_a_run_outlasts_a_refusal_a_partition_that_is_down_and_a_hold_after_a_failed_launch(site):
    choose({"queue": "closed"})
    (site.folder / "fail-once").touch()
    with site.started("run", write(TINY)) as run:
        until(lambda: "will be retried" in Path("log.txt").read_text())
        site.admin("scontrol", "update", "PartitionName=closed", "State=DOWN")
        first = until(site.jobs)
        assert run.wait(25 * POLL) is None
        assert site.jobs() == first
        site.admin("scontrol", "update", "PartitionName=closed", "State=UP")
        until(lambda: "launch failed requeued held" in Path("log.txt").read_text())
        site.admin("scontrol", "update", "NodeName=ALL", "State=RESUME")
        assert run.wait(120) == 0
    assert stored_trials(CUBE) == 5
    until(lambda: not site.jobs())


def wrap_sbatch(before):
    """Return the environment of a site whose sbatch is a script around the real one."""
    Path("bin").mkdir()
    Path("bin/sbatch").write_text(f'#!/bin/sh\n{before}\nexec {shutil.which("sbatch")} "$@"\n')
    Path("bin/sbatch").chmod(0o755)
    return {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}"}


def test_a_banner_and_an_sbatch_that_blocks_leave_the_run_to_the_workers_that_it_has(site, travelling):
    other = site.user("sbatch", "--parsable", "--hold", "--wrap=true").strip()
    env = wrap_sbatch(f"echo Down for {other} days; mkdir first || {{ mkdir second; sleep 600; }}")
    choose(jobs=2)
    with site.started("run", "sweep.yaml", **env) as run:
        assert run.wait(120) == 0
    assert Path("second").exists()
    assert_same_cube(CUBE, travelling)
    until(lambda: site.jobs() == {other}, seconds=30)


def test_sigterm_ends_a_run_whose_sbatch_blocks_and_leaves_no_job(site):
    env = wrap_sbatch("echo Down for 9999 days; mkdir first || { mkdir second; sleep 600; }")
    choose({"job_extra_directives": ["--hold"]}, jobs=2)
    with site.started("run", write(TINY), **env) as run:
        until(Path("second").exists)
        assert len(site.jobs()) == 1
        run.terminate()
        assert run.wait(30) == 130
    assert not site.jobs()


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ({"queue": "nowhere"}, "refused 3 times: sbatch: error: invalid partition"),
        ({"queue": "short", "walltime": "05:00:00"}, "PartitionTimeLimit"),
        ({"job_script_prologue": ["exit 1"]}, "ended without connecting"),
    ],
)
def test_worker_jobs_that_cannot_start_end_the_run(option, expected, site):
    choose(option)
    printed = site.axiomsweep("run", write(TINY))
    assert expected in printed
    assert "Traceback" not in printed
