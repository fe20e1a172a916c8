"""The fork server of a test process. Its hundreds of children would each spend a second on these imports."""

import importlib

from runner.plugins import forkserver
from runner.spec.experiment import load_sweep

_MODULES = (
    "pandas",
    "runner.plugins.compiled",
    "runner.spec.rehearsal",
    "scipy.cluster.hierarchy",
    "scipy.cluster.vq",
    "sklearn.cluster",
    "sklearn.compose",
    "sklearn.mixture",
    "sklearn.pipeline",
)

if __name__ == "__main__":
    for name in _MODULES:
        importlib.import_module(name)
    for measure in ("recovery", "preservation"):  # to load the usual kernels
        sweep = load_sweep({"measure": measure, "seeds": 1, "fixed": {"n": 20}})
        sweep.measure.compute(list(sweep.cells([0])), range(1), 0)
    forkserver._IDLE_SECONDS = 3600
    forkserver.main()
