"""The stages of many trials, without summarising their cube anew for each, as a replay does."""

import numpy as np

import runner
from runner.clustering.geometry.problem import Problem
from runner.measures.batched import BatchedMeasure
from runner.measures.catalogue import built_in


def plain(stage):
    if not isinstance(stage, Problem):
        return stage[0]
    return np.sqrt(stage.table[0]) if stage.is_table else stage.points[0].T


def stages_of(cube, experiment):
    """Return the stages of each seed of a cube of one cell. The last are checked against their replay."""
    measure = BatchedMeasure(experiment["measure"], (), built_in())
    cell = {"data": "balls"} | experiment["fixed"]
    found = [
        {name: plain(stage) for name, stage in measure.stages(cell, seed, 0).items()}
        for seed in range(experiment["seeds"])
    ]
    replayed = runner.replay(cube, seed=experiment["seeds"] - 1).stages
    np.testing.assert_equal({name: replayed[name] for name in found[-1]}, found[-1])
    return found
