"""A preload that makes a Dask worker sleep for NAP seconds in each trial, so that a run can be disturbed."""

import os
import time

from runner.measures.batched import BatchedMeasure


def dask_setup(_):
    compute = BatchedMeasure.compute

    def napping(self, cells, seeds, root_seed):
        time.sleep(float(os.environ.get("NAP", 0)) * len(cells) * len(seeds))
        return compute(self, cells, seeds, root_seed)

    BatchedMeasure.compute = napping
