"""A real `dask scheduler`, with workers that cannot see the driver's files."""

from pathlib import Path

import pytest
from distributed import Security

import runner
from runner.core.errors import AxiomsweepError
from tests.engine.forking import AXIOMSWEEP, forked
from tests.engine.servers import scheduler
from tests.support import HITS, assert_same_cube, free_port, stored_trials, until, write


def test_killed_workers_and_a_killed_scheduler_lose_nothing(start, long):
    first, address = scheduler(start)
    workers = [start("worker", address, NAP="0.002") for _ in range(2)]
    command = (AXIOMSWEEP, "run", "sweep.yaml", "--out", "cube.zarr")
    with forked(*command, env={"DASK_SCHEDULER_ADDRESS": address}) as driver:
        until(lambda: stored_trials("cube.zarr"))
        first.kill()
        assert driver.wait(120) == 1
    assert "scheduler was lost" in Path("log.txt").read_text()
    assert "Traceback" not in Path("log.txt").read_text()
    assert runner.status("cube.zarr").state == "failed"

    _, address = scheduler(start)
    workers, before = [start("worker", address, NAP="0.002") for _ in range(2)], stored_trials("cube.zarr")
    with forked(*command, env={"DASK_SCHEDULER_ADDRESS": address}) as driver:
        until(lambda: stored_trials("cube.zarr") > before)
        for worker in workers:
            worker.kill()
        start("worker", address)  # it joins late, and must finish the run alone
        assert driver.wait(120) == 0
    assert_same_cube("cube.zarr", long)


def test_tls_and_a_scheduler_file(start, travelling, cli):
    temporary, tls = Security.temporary(), {}
    for name, content in {
        "ca": temporary.tls_ca_file,
        "cert": temporary.tls_client_cert,
        "key": temporary.tls_client_key,
    }.items():
        tls[name] = str(start.folder / f"{name}.pem")
        Path(tls[name]).write_text(content)
    flags = (f"--tls-ca-file={tls['ca']}", f"--tls-cert={tls['cert']}", f"--tls-key={tls['key']}")
    _, address = scheduler(start, *flags, "--scheduler-file=address.json", protocol="tls")
    for _ in range(2):
        start("worker", address, *flags)
    secure = {
        "kind": "scheduler",
        "scheduler_file": str(start.folder / "address.json"),
        "tls": tls,
        "timeout": 120,
    }
    write(
        {"profiles": {"secure": secure, "plain": {"kind": "scheduler", "address": address, "timeout": 0.5}}},
        "lab.yaml",
    )
    assert_same_cube(runner.run("sweep.yaml", "cube.zarr", cluster="lab.yaml", profile="secure"), travelling)
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in Path("cube.zarr").rglob("*.json"))
    refused = cli("run", "sweep.yaml", "--cluster", "lab.yaml", "--profile", "plain")
    assert (refused.code, "Check `tls`" in refused.err) == (1, True)


def test_a_worker_with_another_version_is_named_and_kept_out(start, run, cli):
    (other := start.folder / "other/numba-0.1.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: numba\nVersion: 0.1\n")
    _, address = scheduler(start)
    start("worker", address, PYTHONPATH=str(other.parent))
    until(lambda: "Registered to" in Path("worker.txt").read_text())
    write({"profiles": {"lab": {"kind": "scheduler", "address": address, "timeout": 1}}}, "cluster.yaml")
    printed = cli("run", write(HITS))
    assert (printed.code, stored_trials("results/sweep.zarr")) == (1, 0)
    assert "has numba 0.1, not" in printed.err
    with forked(AXIOMSWEEP, "run", "sweep.yaml", env={"DASK_SCHEDULER_ADDRESS": address}) as driver:
        until(lambda: "kept out of the run" in Path("log.txt").read_text())
        start("worker", address)
        assert driver.wait() == 0
    assert_same_cube("results/sweep.zarr", run(HITS))


@pytest.mark.parametrize("where", ["address", "scheduler_file"])
def test_an_absent_scheduler_is_an_error_within_the_deadline(where):
    value = f"tcp://127.0.0.1:{free_port()}" if where == "address" else "never.json"
    write({"profiles": {"lab": {"kind": "scheduler", where: value, "timeout": 0.3}}}, "cluster.yaml")
    with pytest.raises(AxiomsweepError, match=r"within 0\.3 s"):
        runner.run(HITS)


def test_a_custom_class_gets_its_options_and_is_scaled(run, cli):
    custom = {
        "kind": "custom",
        "class": "distributed.LocalCluster",
        "adapt": {"maximum": 2},
        "options": {"processes": False, "protocol": "tcp://"},
    }
    write({"profiles": {"mine": custom}}, "cluster.yaml")
    printed = cli("run", write(HITS))
    assert (printed.code, "Dashboard: http://127.0.0.1:" in printed.err) == (0, True)
    assert_same_cube("results/sweep.zarr", run(HITS))
