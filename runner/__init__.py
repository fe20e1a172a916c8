"""axiomsweep: a distributed experiment runner for clustering research.

Names load on first use, so that importing the package, and `--help`, take no time.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner.core.errors import AxiomsweepError as AxiomsweepError
    from runner.core.errors import InputError as InputError
    from runner.cube.reading import open_cube as open_cube
    from runner.workflows.graphing import lazy as lazy
    from runner.workflows.running import run as run

_HOMES = {
    "AxiomsweepError": "core.errors",
    "InputError": "core.errors",
    "RangeKMeans": "workflows.estimator",
    "algorithm": "spec.plugins",
    "augment": "workflows.augmenting",
    "cancel": "workflows.submitting",
    "certify": "workflows.certifying",
    "check": "analysis.bounds",
    "data": "spec.plugins",
    "difference": "analysis.differences",
    "generate": "workflows.generating",
    "lazy": "workflows.graphing",
    "measure": "spec.plugins",
    "merge": "workflows.maintaining",
    "open_cube": "cube.reading",
    "plot": "analysis.figures",
    "replay": "workflows.replaying",
    "report": "analysis.reporting",
    "run": "workflows.running",
    "seeding": "spec.plugins",
    "status": "workflows.submitting",
    "submit": "workflows.submitting",
    "table": "analysis.tables",
    "threshold": "workflows.thresholding",
    "transform": "spec.plugins",
    "verify": "workflows.maintaining",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'runner' has no attribute {name!r}")
    return getattr(importlib.import_module(f"runner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
