"""The four measures that change the rows or k: each trial's verdict against enumeration on its own data."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.counterexamples.recheck import blocks, linkage, optimum
from tests.measures.stages import stages_of

SEEDS = 25


@pytest.mark.parametrize("space", ["points", "table"])
@pytest.mark.parametrize(
    ("measure", "algorithm", "always"),
    [
        ("locality", "exact", True),
        ("refinement", "exact", False),
        ("refinement", "linkage-k", True),
        ("duplicate-robustness", "exact", False),
        ("duplicate-robustness", "linkage-k", True),
        ("outlier-robustness", "linkage-k", False),
    ],
)
def test_a_verdict_is_that_of_an_independent_algorithm(measure, algorithm, always, space, run):
    k = 3 if measure == "locality" else 2
    fixed = {"algorithm": algorithm, "data": "scattered", "space": space, "n": 5, "k": k}
    fixed |= {"copies": 2} if measure == "duplicate-robustness" else {}
    experiment = {"measure": measure, "seeds": SEEDS, "fixed": fixed}
    cube = run(experiment)
    cluster = optimum if algorithm == "exact" else linkage("single")
    verdicts = []
    for stages in stages_of(cube, experiment):
        before, after = (
            cdist(each, each) if space == "points" else each for each in (stages["data"], stages["changed"])
        )
        rows, first = stages["changed_rows"], cluster(before, k)
        old = set(rows.tolist()) - {-1}
        assert np.allclose(after[np.ix_(rows >= 0, rows >= 0)], before[np.ix_(*[rows[rows >= 0]] * 2)])
        assert first == blocks(stages["reference"])
        if measure == "outlier-robustness":
            assert 0 < after[-1, :-1].min() <= before.max()
        second = cluster(after, {"locality": 2, "refinement": 3}.get(measure, k))
        second = {frozenset(rows[list(block)].tolist()) & old for block in second} - {frozenset()}
        if measure == "refinement":
            verdicts.append(len(first & second) == k - 1)
        else:
            verdicts.append(second == {block for block in first if block <= old})
    assert cube["preserved"].values.tolist() == verdicts
    assert all(verdicts) == always
