import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from runner.kernels import caching

PROGRAM = """
import numba
from runner.kernels.caching import Cache

@numba.njit
def double(value):
    return 2 * value + {extra}

double._cache = Cache("double", "{extra}")
RESULT = f"{{double(3.0)}} {{'loaded' if double.stats.cache_hits else 'compiled'}}"
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / "cache"


def call(extra=0, name="program"):
    """Import the program anew, so that only the disk can remember its code."""
    Path(f"{name}.py").write_text(PROGRAM.format(extra=extra))
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name).RESULT
    finally:
        del sys.modules[name]


def call_in_another_process(**variables):
    command = [sys.executable, "-c", "import program; print(program.RESULT)"]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


def test_code_is_loaded_only_when_it_is_whole_and_made_from_this_source_for_this_cpu(cache):
    assert call() == "6.0 compiled"
    (stored,) = cache.glob("*/*")
    whole = stored.read_bytes()
    for damaged in b"", whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]:
        stored.write_bytes(damaged)
        assert call() == "6.0 compiled"
    assert call(extra=1) == "7.0 compiled"
    assert call() == "6.0 loaded"
    assert call_in_another_process(NUMBA_CPU_NAME="generic") == "6.0 compiled"
    assert len(list(cache.iterdir())) == 2
    assert call_in_another_process() == "6.0 loaded"


def test_a_renamed_module_is_compiled_again():
    assert call(name="before") == "6.0 compiled"
    Path("before.py").rename("program.py")
    assert call_in_another_process() == "6.0 compiled"


def test_a_cache_that_cannot_be_written_costs_only_time(cache):
    cache.touch()
    assert call() == call() == "6.0 compiled"


def test_a_kernel_is_named_after_the_steps_that_it_imports_from_either_package(tmp_path, monkeypatch):
    for package in "runner/kernels", "runner/clustering":
        shutil.copytree(caching._ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(caching, "_ROOT", tmp_path)
    monkeypatch.setattr(caching, "module_source", caching.module_source.__wrapped__)
    names = [caching.module_source("runner.clustering.geometry.nearest")]
    for edited in "kernels/lanes.py", "clustering/geometry/distances.py", "clustering/bounds.py":
        with (tmp_path / "runner" / edited).open("a") as file:
            file.write("\n")
        names.append(caching.module_source("runner.clustering.geometry.nearest"))
    assert names[0] != names[1] != names[2] == names[3]
