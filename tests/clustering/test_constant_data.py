"""`Source.is_constant` against the distances that many seeds really draw."""

import itertools

import numpy as np
import pytest

from runner.clustering.data.fixed import FixedData
from runner.clustering.methods import method
from runner.core.errors import IncompatibleError, InfeasibleError

SIZES = [sizes for k in (1, 2, 3, 4) for sizes in itertools.product((1, 2), repeat=k)] + [(3,), (3, 1)]
GAPS = [("radius", 1.0), ("radius", -2.0), ("variational", 1.3), ("residual", 1.3), ("absolute", 1.3)]
EXTRAS = [{}, {"noise": 1.0}, {"lingoes": 1.0}, {"layout": "simplex"}]


@pytest.mark.parametrize(
    "family", ["balls", "gaussian", "elongated", "two-lump", "richness-line", "random-table"]
)
def test_a_source_is_constant_exactly_where_all_seeds_draw_the_same_distances(family, draws):
    seen = set()
    for sizes, dim, (unit, gap), extra in itertools.product(SIZES, (1, 2, 3), GAPS, EXTRAS):
        cell = {
            "n": sum(sizes),
            "k": len(sizes),
            "cluster_sizes": sizes,
            "dim": dim,
            "gap_unit": unit,
            "gap": gap,
        }
        try:
            source = method("data", family, **cell | extra)()
        except (InfeasibleError, IncompatibleError):
            continue
        distances = np.sort(source.draw(draws(24))[0].table.reshape(24, -1))
        assert source.is_constant == np.allclose(distances, distances[0], rtol=1e-9, atol=1e-9), cell | extra
        seen.add(source.is_constant)
    assert seen == {False, True}


def test_a_file_is_constant():
    assert FixedData(np.eye(3), False, None).source(2).is_constant
