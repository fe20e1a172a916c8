import pytest

import runner

NASTY = ["<script>alert(1)</script>", "$x_1$ 100% & {co}", "=1+1", "_under|line", "-5"]


@pytest.fixture(scope="session")
def cubes(tmp_path_factory, client):
    """The paths of some cubes that tests only read."""
    folder = tmp_path_factory.mktemp("cubes")
    experiments = {
        "hits": {
            "measure": "seeding-hit",
            "seeds": 2000,
            "sweep": {
                "n": [3, 60],
                "size_ratio": [1, 10],
                "gap": [0.5, 2, 8],
                "seeding": ["uniform", "kmeans++", "greedy"],
            },
        },
        "kept": {
            "measure": "preservation",
            "seeds": 300,
            "sweep": {"lambda": [0.2, 0.6], "gap": [-1, 1]},
            "fixed": {"n": 40, "rerun": "fresh-seed"},
        },
        "nasty": {
            "description": "</title><script>alert(2)</script> costs $5 and $6_",
            "measure": "seeding-hit",
            "seeds": 50,
            "sweep": {"gap": [-0.5, 1], "case": {label: {"n": 10 + at} for at, label in enumerate(NASTY)}},
        },
    }
    for name, experiment in experiments.items():
        runner.run(experiment, folder / name, client=client, progress=False)
    return {name: folder / name for name in experiments}
