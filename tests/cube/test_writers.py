"""Only the holder of the lock writes, and only inside its own cube."""

import contextlib
import errno
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import warnings
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import runner
from runner.core.errors import AxiomsweepError, CubeLockedError, InputError
from runner.cube.kinds.trials import Trials
from runner.cube.storage import StorageError, lease
from runner.cube.storage.locations import storage_at
from runner.workflows.planning import free_memory
from tests.cube.elsewhere import on_another_machine
from tests.support import HITS, assert_same_cube, process, until, write


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("loss", ["deleted", "moved", "locks deleted"])
def test_a_writer_that_lost_its_lock_writes_nothing(run, loss):
    old = storage_at("cube.zarr")
    with old.lock():
        if loss == "moved":
            Path("cube.zarr").rename("moved.zarr")
        else:
            shutil.rmtree("cube.zarr" if loss == "deleted" else "cube.zarr/_axiomsweep")
        run(HITS)
        before = files(".")
        for change in (lambda: old.put("state/c.0.0.0", b"old"), lambda: old.delete("hit/c.0.0.0")):
            with pytest.raises(CubeLockedError, match="writes no more"):
                change()
    assert files(".") == before


@pytest.mark.parametrize("machine", ["this", "another"])
def test_a_writer_is_known_without_the_systems_locks(run, monkeypatch, machine):
    for name in ("flock", "fcntl", "lockf"):
        monkeypatch.setattr(fcntl, name, lambda *_: 0)
    run(HITS)
    if machine == "another":
        on_another_machine(monkeypatch, renews=True)
    with storage_at("cube.zarr").lock():
        assert runner.status("cube.zarr").state == "running"
        with pytest.raises(CubeLockedError, match=f"process {os.getpid()}"):
            run(HITS, seeds=50)
    assert runner.status("cube.zarr").state == "finished"


def test_a_clock_that_is_wrong_takes_no_cube_from_a_live_writer(monkeypatch):
    on_another_machine(monkeypatch, renews=True)
    terms = lease._Terms
    monkeypatch.setattr(lease, "_terms", lambda found, read=lease._terms: dated(read(found)))

    def dated(found):
        return found and terms(found.holder, found.token, found.place, found.renewed - 3600)

    with storage_at("cube.zarr").lock(), pytest.raises(CubeLockedError), storage_at("cube.zarr").lock():
        pass


def test_a_writer_on_this_machine_is_known_at_once_when_stopped_or_killed(monkeypatch):
    script = (
        "import time; from runner.cube.storage.locations import storage_at\n"
        "with storage_at('cube.zarr').lock(): time.sleep(600)"
    )
    storage = storage_at("cube.zarr")
    with process(sys.executable, "-c", script) as writer:
        until(storage.holder)
        writer.send_signal(signal.SIGSTOP)
        until(lambda: writer.status() == "stopped")
        monkeypatch.setattr(lease, "LEASE_SECONDS", 1e-9)
        assert storage.holder().pid == writer.pid
        monkeypatch.setattr(lease, "LEASE_SECONDS", 1e9)
        monkeypatch.setattr(
            lease, "time", SimpleNamespace(time=time.time, monotonic=time.monotonic)
        )  # no sleep
        shutil.copytree("cube.zarr", "copy.zarr")
        assert storage_at("copy.zarr").holder() is None
        writer.kill()
        until(lambda: writer.status() == "zombie")
        assert storage.holder() is None
    with storage.lock():
        storage.put("mine", b"1")
    assert {path.name for path in files("cube.zarr")} == {"mine", "zarr.json"}


@pytest.mark.parametrize("change", ["put", "delete"])
def test_a_writer_that_stalls_after_its_last_check_changes_nothing(monkeypatch, change):
    on_another_machine(monkeypatch, renews=False)
    old, new, replace = storage_at("cube.zarr"), storage_at("cube.zarr"), os.replace
    with old.lock(), contextlib.ExitStack() as stack:
        old.put("state/c.0", b"first")

        def stalled(*names, **folders):
            monkeypatch.setattr(os, "replace", replace)
            stack.enter_context(new.lock())
            new.put("state/c.0", b"new")
            replace(*names, **folders)

        monkeypatch.setattr(os, "replace", stalled)
        with pytest.raises(CubeLockedError, match="writes no more"):
            old.put("state/c.0", b"old") if change == "put" else old.delete("state/c.0")
        new.put("state/c.1", b"new")
    assert new.get("state/c.0") == b"new"


@pytest.mark.parametrize("left_behind", [False, True])
def test_of_many_runs_that_start_together_one_writes(left_behind):
    def compete(name, together, outcomes):
        together.wait()
        try:
            with (storage := storage_at(name)).lock():
                together.wait()
                storage.put("a", b"")
            outcomes.append("wrote")
        except CubeLockedError:
            outcomes.append("refused")
            together.wait()

    for name in map(str, range(20)):
        if left_behind:
            with storage_at("first").lock():
                shutil.copytree("first", name)
        arguments = (name, threading.Barrier(6, timeout=20), outcomes := [])
        threads = [threading.Thread(target=compete, args=arguments) for _ in range(6)]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
        assert sorted(outcomes) == ["refused"] * 5 + ["wrote"]


@pytest.mark.parametrize("key", ["hit/c.0.0.0", "state/c.0.0.0", "hit_rate/c.0.0"])
@pytest.mark.parametrize("call", ["lstat", "stat"])
def test_an_error_of_the_disk_is_neither_absence_nor_damage(cube, monkeypatch, call, key):
    before, real = files("cube.zarr"), getattr(os, call)

    def failing(path, **options):
        if str(path).endswith(key):
            raise OSError(errno.EIO, "Input/output error")
        return real(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, call, failing)
        for ask in (
            lambda: runner.verify("cube.zarr", repair=True),
            lambda: runner.open_cube("cube.zarr").load(),
        ):
            with pytest.raises(StorageError, match=f"{key}: Input/output error"):
                ask()
    assert files("cube.zarr") == before


def test_a_folder_a_zip_file_or_a_copy_that_cannot_be_read_is_an_error(run, monkeypatch):
    def failing(real, part):
        def call(*arguments, **options):
            if part in str(arguments):
                raise OSError(errno.EIO, "Input/output error", part)
            return real(*arguments, **options)

        return call

    with warnings.catch_warnings(action="ignore"):
        run(HITS).to_zarr("copy.zarr")
    shutil.make_archive("copy", "zip", "copy.zarr")
    monkeypatch.setattr(os, "scandir", failing(os.scandir, "state"))
    monkeypatch.setattr(Path, "read_bytes", failing(Path.read_bytes, "hit/c"))
    monkeypatch.setattr(zipfile.ZipFile, "read", failing(zipfile.ZipFile.read, "hit/c"))
    with pytest.raises(StorageError, match="Input/output"):
        list(storage_at("cube.zarr").keys())
    for name in ("copy.zarr", "copy.zip"):
        with pytest.raises(StorageError, match=r"hit/c.*Input/output"):
            runner.verify(name)


def test_a_link_to_nothing_is_not_an_absent_chunk(cube):
    Path("cube.zarr/hit/c.0.0.0").unlink()
    Path("cube.zarr/hit/c.0.0.0").symlink_to("not-fetched")
    with pytest.raises(StorageError, match="cannot be read"):
        runner.verify("cube.zarr", repair=True)
    assert Path("cube.zarr/state/c.0.0.0").exists()


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_is_asked_to_flush_the_drive(monkeypatch, is_supported):
    calls = []

    def control(_, command):
        calls.append(command)
        if not is_supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    with (storage := storage_at("cube.zarr")).lock():
        calls.clear()
        storage.put("a", b"")
    assert calls == ([51] if is_supported else [51, "fsync"]) * 2


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    "key",
    [
        "_axiomsweep/writer/lease",
        "_axiomsweep/writer/writing",
        "_axiomsweep/partial",
        "_axiomsweep/write-failed",
        "hit/c.0.0.0",
    ],
)
def test_no_link_leads_a_write_outside(cube, cli, key, link):
    Path("outside").write_text("precious")
    Path("cube.zarr", key).unlink(missing_ok=True)
    Path("cube.zarr", key).parent.mkdir(exist_ok=True)
    link(Path("outside").absolute(), Path("cube.zarr", key))
    for words in (
        ("verify", "cube.zarr", "--repair"),
        ("run", write(HITS), "--out", "cube.zarr", "--overwrite", "--workers", 1),
    ):
        printed = cli(*words)
        assert printed.code == 0 or "link" in printed.err
    assert Path("outside").read_text() == "precious"


@pytest.mark.parametrize("folder", ["hit", "_axiomsweep"])
def test_a_linked_folder_is_neither_read_nor_written(cube, cli, folder):
    Path("cube.zarr", folder).rename("outside")
    Path("cube.zarr", folder).symlink_to(Path("outside").absolute())
    before = files("outside")
    assert "link" in cli("run", write(HITS), "--out", "cube.zarr", "--seeds", 50).err
    with pytest.raises(InputError, match="link"):
        runner.open_cube("cube.zarr").load()
    assert files("outside") == before


def test_a_link_in_place_of_the_writers_folder_empties_nothing(cube, cli):
    Path("cube.zarr/_axiomsweep/writer").symlink_to("../hit")
    before = files("cube.zarr/hit")
    assert "link" in cli("run", write(HITS), "--out", "cube.zarr", "--seeds", 50).err
    assert files("cube.zarr/hit") == before


def test_overwriting_keeps_a_cube_that_lies_inside(run):
    run(HITS, "results")
    inner = run(HITS, "results/inner.zarr")
    run(HITS, "results", overwrite=True)
    assert_same_cube("results/inner.zarr", inner)


def test_each_write_is_synced_with_its_folder_before_the_next(monkeypatch):
    storage, calls, fsync = storage_at("cube.zarr"), [], os.fsync
    with storage.lock():
        storage.put("hit/c.0", b"")
        monkeypatch.setattr(os, "fsync", lambda file: (calls.append(os.fstat(file).st_ino), fsync(file)))
        storage.put("hit/c.1", b"")
    assert calls == [Path("cube.zarr", key).stat().st_ino for key in ("hit/c.1", "hit")]


def test_a_run_on_a_full_disk_has_failed(run, monkeypatch):
    replace = os.replace

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill(source, target, **folders):
        replace(source, target, **folders)
        if target == "c.0.0.0":
            monkeypatch.setattr(os, "fsync", full)

    monkeypatch.setattr(os, "replace", fill)
    with pytest.raises(AxiomsweepError, match="No space"):
        run(HITS)
    assert runner.status("cube.zarr").state == "failed"


def test_a_killed_merge_is_unfinished(cube, monkeypatch):
    monkeypatch.setattr(Trials, "settle", lambda *_, **__: sys.exit())
    with pytest.raises(SystemExit):
        runner.merge(["cube.zarr"], "merged.zarr")
    status = runner.status("merged.zarr")
    assert (status.state, "merge is unfinished" in status.detail) == ("interrupted", True)


def test_a_search_and_a_control_group_are_checked_for_memory(cli, tmp_path):
    search = {"measure": "seeding-hit", "seeds": 9, "fixed": {"n": 10**8, "dim": 10}}
    search["find"] = {"parameter": "gap", "between": [1, 2], "rate": 0.5}
    assert "of memory is free" in cli("threshold", write(search), "--workers", 1000).err
    for name, text in {
        "proc/self/cgroup": "0::/job/step\n",
        "sys/fs/cgroup/job/memory.max": "1000\n",
        "sys/fs/cgroup/job/step/memory.max": "max\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert free_memory(tmp_path) == 1000


def test_a_name_that_is_too_long_and_a_cell_past_a_limit_are_explained(cli):
    printed = cli("run", write(HITS), "--out", "x" * 300)
    assert (printed.code, "File name too long" in printed.err) == (2, True)
    large = {"measure": "recovery", "seeds": 1, "fixed": {"algorithm": "kernel", "n": 6000}}
    assert "more than the 5,000 rows" in cli("run", write(large)).err


def test_reading_and_analysing_need_nothing_of_posix(cube, run):
    script = (
        "import subprocess, sys, psutil\n"
        "sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'grp', 'resource', 'termios']))\n"
        "import runner; cube = runner.open_cube('cube.zarr').load()\n"
        "runner.show(cube); runner.check(cube); runner.plot(cube, 'a.png'); runner.report(cube, 'a.html')"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
