import shutil

import pytest

from tests.support import HITS


@pytest.fixture(scope="session")
def _hits(run, tmp_path_factory):
    return run(HITS, path := tmp_path_factory.mktemp("finished") / "cube.zarr"), path


@pytest.fixture
def cube(_hits):
    """Put a finished cube of HITS at cube.zarr, and return what it holds."""
    shutil.copytree(_hits[1], "cube.zarr")
    return _hits[0]
