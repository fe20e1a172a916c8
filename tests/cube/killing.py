"""What kill -9 leaves of a cube at each write: the first so many of the writes of one recorded action."""

import shutil
from pathlib import Path

import pytest

import runner
from runner.cube.storage.local import LocalStorage

CUBE, START = Path("cube.zarr"), Path("start.zarr")


def kills(action, step=1):
    """Yield with cube.zarr as each kill of an action on a copy of start.zarr, if that exists, would leave it.

    Afterwards cube.zarr is as the whole action leaves it.
    """
    writes = []

    def recording(write):
        def recorded(storage, key, *content):
            write(storage, key, *content)
            writes.append((key, content[0] if content else None))

        return recorded

    _restore([])
    with pytest.MonkeyPatch.context() as patch:
        for name in ("put", "delete"):
            patch.setattr(LocalStorage, name, recording(getattr(LocalStorage, name)))
        action()
    whole = _files()
    assert len(writes) > 10
    for point in range(0, len(writes), step):
        _restore(writes[:point])
        yield point
    _restore(writes)
    assert _files() == whole, "the action wrote in some other way"


def resumed(experiment, **options):
    """Run an experiment of built-ins to cube.zarr, in a thread, which takes half the time of Dask."""
    return runner.run(experiment, CUBE, workers=1, progress=False, **options)


def _files():
    return {path: path.read_bytes() for path in CUBE.rglob("*") if path.is_file()}


def _restore(writes):
    shutil.rmtree(CUBE, ignore_errors=True)
    if START.exists():
        shutil.copytree(START, CUBE)
    for key, content in dict(writes).items():
        if content is None:
            (CUBE / key).unlink(missing_ok=True)
        else:
            (CUBE / key).parent.mkdir(parents=True, exist_ok=True)
            (CUBE / key).write_bytes(content)
