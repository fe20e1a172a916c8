import numpy as np
import pytest

from runner.clustering.randomness import Draws, Stream


@pytest.fixture(scope="session")
def draws():
    """Return a function that gives the random numbers of seeds 0 to trials − 1."""
    return lambda trials, stream=Stream.ALGORITHM: Draws(0, stream, np.arange(trials))
