"""Confidence intervals for rates and means. A cell with no trials gives NaN."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Interval = tuple[NDArray[np.float64], NDArray[np.float64]]


def clopper_pearson(successes: ArrayLike, trials: ArrayLike, confidence: float) -> Interval:
    """Return the exact two-sided interval of a rate, which keeps a width at 0 and at 1."""
    hits, count = np.asarray(successes, np.float64), np.asarray(trials, np.float64)
    tail = (1 - confidence) / 2
    low = np.where(hits > 0, special.betaincinv(hits, count - hits + 1, tail), 0.0)
    high = np.where(hits < count, special.betaincinv(hits + 1, count - hits, 1 - tail), 1.0)
    return np.where(count > 0, low, np.nan), np.where(count > 0, high, np.nan)


def paired_rates(gains: ArrayLike, losses: ArrayLike, pairs: ArrayLike, confidence: float) -> Interval:
    """Return Bonett and Price's interval of a difference of paired rates, given the pairs that disagree."""
    count = np.where(np.asarray(pairs) > 0, pairs, np.nan) + 2
    up, down = (np.asarray(gains) + 1) / count, (np.asarray(losses) + 1) / count
    half_width = special.ndtri((1 + confidence) / 2) * np.sqrt((up + down - (up - down) ** 2) / count)
    return np.clip(up - down - half_width, -1, 1), np.clip(up - down + half_width, -1, 1)


def student_t(mean: ArrayLike, variance: ArrayLike, trials: ArrayLike, confidence: float) -> Interval:
    """Return the interval of a mean, given the sample variance. It needs two trials."""
    count = np.where(np.asarray(trials) > 1, trials, np.nan)
    half_width = special.stdtrit(count - 1, (1 + confidence) / 2) * np.sqrt(np.asarray(variance) / count)
    return np.asarray(mean) - half_width, np.asarray(mean) + half_width
