"""The cubes that a release keeps. `python -m tests.release.cubes` stores the installed release's, once."""

import shutil
import tempfile
from pathlib import Path

import runner
from runner.measures.catalogue import built_in

_CASES = {"round": {"data": "balls"}, "normal": {"data": "gaussian", "gap": [0, 2]}}
_SMALL = {"seeds": 4, "sweep": {"k": [3, 20], "case": _CASES}, "fixed": {"n": 12}}
_FIND = {"parameter": "gap", "between": [0.1, 30], "rate": 0.97, "precision": 0.3}
_PLAIN = {"measure": "seeding-hit", "seeds": 5000, "sweep": {"k": [3, 20]}, "fixed": {"n": 12}}
_ALIKE = ("consistency", "invariance", "richness")
"""The cubes of these properties are laid out alike, so one stands for all."""


def experiments():
    measures = [name for name in built_in().names("measure") if not name.endswith(_ALIKE)]
    return {measure: _SMALL | {"measure": measure} for measure in measures} | {
        "consistency": _SMALL | {"measure": "consistency"},
        "expected": _SMALL
        | {
            "measure": "seeding-hit",
            "record": ["hit_chance", "expected_seeding_cost"],
            "bounds": {"mine": {"of": "hit_chance", "at_least": "1 / k"}},
        },
        "threshold": _PLAIN | {"find": _FIND},
        "summaries": _SMALL | {"measure": "recovery", "keep": "summaries", "seeds": 200},
        "excluded": _SMALL
        | {
            "measure": "recovery",
            "record": ["optimum_ratio", "centroid_index"],
            "exclude": [{"k": 3, "data": "balls"}],
        },
    }


if __name__ == "__main__":
    folder = Path(__file__).with_name(runner.__version__)
    folder.mkdir()  # a release's cubes are never written again
    with tempfile.TemporaryDirectory() as scratch:
        for name, experiment in experiments().items():
            cube = Path(scratch, f"{name}.zarr")
            (runner.threshold if "find" in experiment else runner.run)(experiment, cube, workers=1)
            shutil.make_archive(folder / name, "zip", cube)
