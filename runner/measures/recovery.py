"""How often an algorithm finds the true clusters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.clustering.comparing import centroid_index, compare
from runner.clustering.partitions import centroids, cost
from runner.core.measure import Variable
from runner.core.registry import Bound, register
from runner.measures.sample import Sample, require_labels

_VARIABLES = (
    Variable("recovered", bool, "the answer is the true partition"),
    Variable("located", bool, "the symmetric centroid index against the true centroids is 0"),
    Variable("ari", float, "the adjusted Rand index of the answer and the true partition"),
    Variable("cost", float, "the answer's k-means cost"),
    Variable("explained", float, "the share of the variance that the answer explains"),
    Variable("clusters", int, "the number of clusters in the answer"),
)


@register(
    "measure",
    "recovery",
    traits={"variables": _VARIABLES},
    check=lambda source, **_: require_labels(source, "recovery"),
)
def recovery(sample: Sample, *, algorithm: Bound) -> dict[str, NDArray[Any]]:
    """Draw data and run the algorithm."""
    batch = sample.batch
    answer = sample.stages["answer"] = sample.answer(algorithm)
    comparison = compare(answer, sample.labels)
    results = {"abstained": answer[:, 0] < 0, "recovered": comparison.equal, "ari": comparison.ari}
    if "clusters" in sample.wanted:
        results["clusters"] = answer.max(axis=1) + 1
    if "located" in sample.wanted:
        true_centroids = sample.once("centroids", lambda: centroids(batch.points, sample.labels))
        results["located"] = centroid_index(centroids(batch.points, answer), true_centroids) == 0
    if "cost" in sample.wanted or "explained" in sample.wanted:
        results["cost"] = cost(batch, answer)
        whole = sample.once("variance", lambda: cost(batch, np.zeros_like(answer)))
        results["explained"] = 1 - results["cost"] / np.where(whole > 0, whole, np.nan)
    return results
