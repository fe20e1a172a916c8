"""Cubes on a real MinIO server."""

import os
import socket
import threading
import time
import uuid

import pytest

import runner
from runner.core.errors import AxiomsweepError, CubeLockedError, InputError
from runner.cube.storage import StorageError, lease
from runner.cube.storage.locations import storage_at
from tests.cube.elsewhere import on_another_machine
from tests.cube.proxy import proxying
from tests.engine.forking import AXIOMSWEEP, forked
from tests.support import HITS, assert_same_cube, free_port, process, stored_trials, until, write

KEYS = {"AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret123", "AWS_REGION": "us-east-1"}


@pytest.fixture(scope="module")
def endpoint(need, tmp_path_factory):
    need("minio")
    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    (folder / "data/bucket").mkdir(parents=True)
    settings = {
        "MINIO_ROOT_USER": "testkey",
        "MINIO_ROOT_PASSWORD": "testsecret123",
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    command = (
        "minio",
        "server",
        folder / "data",
        "--address",
        f"127.0.0.1:{port}",
        "--certs-dir",
        folder / "certs",
        "--quiet",
    )

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with process(*command, log=folder / "log.txt", env=settings):
        until(answers)
        yield f"http://127.0.0.1:{port}"


def _use(endpoint, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in (KEYS | {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def url(endpoint, monkeypatch):
    _use(endpoint, monkeypatch)
    return f"s3://bucket/{uuid.uuid4().hex}/cube.zarr"


def test_every_command_takes_a_cube_on_s3(url, run, cli):
    run(HITS, url, seeds=10, set={"gap": [2]})
    assert_same_cube(run(HITS, url), run(HITS))
    for words in (
        "show",
        "check",
        "status",
        "verify",
        "cancel",
        "plot -o a.svg",
        "replay --first-failure",
        f"merge -o {url}2",
    ):
        assert cli(*words.split(), url).code == 0, words
    assert_same_cube(f"{url}2", "cube.zarr")
    assert "0 left of 160" in cli("plan", write(HITS), "--out", url).out
    storage = storage_at(url)
    stored = b"".join(map(storage.get, storage.keys()))
    assert b"seeding-hit" in stored
    assert b"testsecret" not in stored
    assert b"testkey" not in stored


def test_a_second_writer_is_refused_and_a_dead_one_is_taken_over(url, run):
    experiment = HITS | {
        "seeds": 3000,
        "sweep": {"gap": {"from": 1, "to": 2, "num": 2}},
        "fixed": {"n": 2000},
    }
    with forked(
        AXIOMSWEEP, "run", write(experiment), "--seeds=1000000", "--workers=1", "--out", url
    ) as driver:
        storage = storage_at(url)
        until(lambda: any("/c." in key for key in storage.keys("state")))
        assert stored_trials(url)
        with pytest.raises(CubeLockedError, match=f"process {driver.pid}"):
            run(experiment, url)
        assert runner.status(url).state == "running"
    assert runner.status(url).state == "dead"
    resumed = run(experiment, url).isel(seed=slice(3000))
    assert_same_cube(resumed[["hit", "state"]], run(experiment)[["hit", "state"]])


def test_a_writer_that_was_taken_over_while_paused_writes_no_more(url, monkeypatch):
    first, second = storage_at(url), storage_at(url)
    on_another_machine(monkeypatch, renews=False)
    with first.lock(), second.lock():
        with pytest.raises(CubeLockedError, match="taken"):
            first.put("late", b"1")
        second.put("mine", b"1")
    assert (second.get("late"), second.get("mine")) == (None, b"1")


def test_a_wrong_key_or_bucket_is_explained_without_the_secret(url, run, monkeypatch):
    with pytest.raises(AxiomsweepError, match="bucket does not exist"):
        run(HITS, "s3://nowhere/cube.zarr")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrongsecret")
    with pytest.raises(AxiomsweepError, match="signature") as error:
        runner.submit(write(HITS), url)
    assert "wrongsecret" not in str(error.value)


def test_without_keys_nothing_is_contacted():
    with pytest.raises(InputError, match="needs AWS_ACCESS_KEY_ID"):
        storage_at("s3://bucket/cube.zarr")
    with pytest.raises(InputError) as error:
        storage_at("s3://me:hunter2@bucket/cube.zarr")
    assert "hunter2" not in str(error.value)


@pytest.fixture
def proxy(url, endpoint, monkeypatch):
    with proxying(endpoint) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


@pytest.mark.parametrize(
    ("fate", "expected"), [("accept", "ignores conditional writes"), ("refuse", "refuses conditional writes")]
)
def test_a_server_that_gets_conditions_wrong_is_refused_by_the_probe(url, proxy, run, fate, expected):
    requests = []
    proxy.rule = lambda _, path, headers: requests.append(path) or (fate if "If-Match" in headers else None)
    with pytest.raises(InputError, match=expected):
        run(HITS, url)
    assert len(requests) < 20
    assert not list(storage_at(url).keys())


def test_a_renewal_that_is_always_refused_ends_the_run(url, proxy, monkeypatch):
    on_another_machine(monkeypatch, renews=False)
    monkeypatch.setattr(lease, "_OUTAGE_SECONDS", 0.2)
    storage, refused = storage_at(url), []
    with storage.lock():
        proxy.rule = lambda _, path, headers: (
            refused.append(path) or "refuse" if "If-Match" in headers else None
        )
        time.sleep(lease.LEASE_SECONDS / 2)
        with pytest.raises(StorageError, match="refuses to renew"):
            storage.put("late", b"1")
    assert len(refused) < 10
    assert storage.get("late") is None


@pytest.fixture(scope="module")
def finished(endpoint, run):
    """Return a cube for the tests that must leave it as it is."""
    with pytest.MonkeyPatch.context() as patch:
        _use(endpoint, patch)
        run(HITS, url := "s3://bucket/finished/cube.zarr")
    return url


def contents(url):
    storage = storage_at(url)
    return {key: storage.get(key) for key in storage.keys() if "lease" not in key}  # noqa: SIM118


def test_a_chunk_that_cannot_be_read_is_an_error_and_is_kept(finished, proxy, cli):
    before = contents(url := finished)
    for key in ("hit/c.0.0.0", "state/c.0.0.0", "hit_rate/c.0.0", "gap/c.0"):
        assert key in before
        proxy.rule = lambda method, path, _, key=key: (
            "deny" if method == "GET" and path.endswith(f"/{key}") else None
        )
        with pytest.raises(StorageError, match=f"cannot be read at {key}"):
            runner.open_cube(url).load()
        printed = cli("verify", url, "--repair")
        assert (printed.code, "cannot be read" in printed.err, "damaged" in printed.out) == (1, True, False)
    for fates in (["absent"], ["garble"]):
        proxy.rule = lambda _, path, __, left=fates: left.pop() if left and "/hit/c.0.0.0" in path else None
        assert "different answers" in cli("verify", url, "--repair").err
    assert contents(url) == before


@pytest.mark.parametrize("may_list", [True, False])
def test_keys_that_expire_during_a_read_give_an_error(url, proxy, may_list):
    storage = storage_at(url)
    with storage.lock():
        storage.put("a", b"1")
    reader = storage_at(url)
    proxy.hides_absence = True
    proxy.rule = lambda _, path, __: "deny" if "list-type" in path and not may_list else None
    assert (reader.get("a"), reader.get("b"), reader.present(["a", "b"])) == (b"1", None, {"a"})
    proxy.rule = lambda *_: "deny"
    for ask in (lambda: reader.get("b"), lambda: reader.present(["a"])):
        with pytest.raises(StorageError):
            ask()


@pytest.mark.parametrize("step", ["upload", "copy"])
def test_a_write_that_stalls_past_the_lease_never_lands(url, proxy, monkeypatch, step):
    on_another_machine(monkeypatch, renews=False)
    first, second = storage_at(url), storage_at(url)
    stalled, go_on, errors = threading.Event(), threading.Event(), []

    def stall(method, path, headers):
        if (
            method == "PUT"
            and ("/staged/" in path) == (step == "upload")
            and "lease" not in path
            and not stalled.is_set()
        ):
            stalled.set()
            go_on.wait(30)

    def write():
        with pytest.raises(CubeLockedError) as error:
            first.put("state/c.0", b"old")
        errors.append(error)

    with first.lock():
        proxy.rule = stall
        (writer := threading.Thread(target=write)).start()
        assert stalled.wait(30)
        with second.lock():
            go_on.set()
            writer.join(30)
    assert errors and second.get("state/c.0") is None


def test_a_lease_whose_answer_is_lost_is_recognised(url, proxy, run):
    spoilt = []

    def spoil(method, path, _):
        if method == "PUT" and path.endswith("/lease") and len(spoilt) < 2:
            spoilt.append(path)
            return "late-503"
        return None

    proxy.rule = spoil
    small = {"measure": "recovery", "seeds": 5, "record": ["ari"]}
    assert_same_cube(run(small, url), run(small))
    assert len(spoilt) == 2


@pytest.mark.parametrize("fate", ["drop", "503", "late-503"])
def test_a_short_outage_loses_neither_the_lease_nor_a_write(url, proxy, monkeypatch, fate):
    monkeypatch.setattr(lease, "_RENEWAL_SECONDS", 0.08)
    storage = storage_at(url)
    with storage.lock():
        end = time.monotonic() + 0.4
        proxy.rule = lambda *_: fate if time.monotonic() < end else None
        storage.put("during", b"1")
        time.sleep(0.2)
        storage.put("after", b"2")
    assert (storage.get("during"), storage.get("after")) == (b"1", b"2")


def test_a_bucket_that_allows_only_get_object_can_be_read(finished, proxy, run, cli, monkeypatch):
    url = finished
    proxy.rule = lambda method, path, _: "deny" if method != "GET" or "list-type" in path else None
    proxy.hides_absence = True
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", proxy.url)
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    assert_same_cube(url, run(HITS))
    assert [cli(command, url).code for command in ("show", "verify", "status")] == [0, 0, 0]
    monkeypatch.setattr(lease, "_OUTAGE_SECONDS", 0)
    refused = cli("run", write(HITS), "--out", url, "--seeds", 50)
    assert refused.code == 1 and "cannot be written" in refused.err
    proxy.rule = lambda _, path, __: "deny" if "list-type" in path or "/hit_rate/c" in path else None
    for command in ("show", "verify"):
        assert "hit_rate/c.0.0 is either lost or denied" in cli(command, url).err


@pytest.mark.parametrize(
    "name",
    [
        "AWS_SKIP_SIGNATURE",
        "AWS_ACCESS_KEY_ID",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    ],
)
def test_half_an_identity_is_refused_before_any_client_is_made(name, monkeypatch):
    monkeypatch.setattr("runner.cube.storage.s3.S3Store", None)
    monkeypatch.setenv(name, "false")
    with pytest.raises(InputError, match="needs"):
        storage_at("s3://bucket/cube.zarr")
