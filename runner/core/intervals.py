"""Confidence intervals for rates and means. A cell with no trials gives NaN."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.float64]
Interval = tuple[Numbers, Numbers]


def clopper_pearson(successes: ArrayLike, trials: ArrayLike, confidence: float) -> Interval:
    """Return the exact two-sided interval of a rate, which keeps a width at 0 and at 1."""
    hits, count = np.broadcast_arrays(np.asarray(successes, np.float64), np.asarray(trials, np.float64))
    # Many cells have the same two numbers, and the quantiles are dear.
    pairs, places = np.unique(hits + 1j * count, return_inverse=True, equal_nan=False)
    won, lost, tail = pairs.real, pairs.imag - pairs.real, (1 - confidence) / 2
    low = np.where(won > 0, _beta_quantile(won, lost + 1, tail), 0.0)[places].reshape(hits.shape)
    high = np.where(lost > 0, _beta_quantile(won + 1, lost, 1 - tail), 1.0)[places].reshape(hits.shape)
    return np.where(count > 0, low, np.nan), np.where(count > 0, high, np.nan)


def _beta_quantile(a: Numbers, b: Numbers, share: float) -> Numbers:
    """SciPy's inverse can be far off for large counts, so each answer is put back into the function."""
    quantile = np.array(scipy.special.betaincinv(a, b, share))
    error = np.abs(scipy.special.betainc(a, b, quantile) - share)
    wrong = (a > 0) & (b > 0) & ~(error <= 1e-6 * min(share, 1 - share))
    if wrong.any():
        a, b = np.asarray(a)[wrong], np.asarray(b)[wrong]
        quantile[wrong] = _bisect(
            lambda x: scipy.special.betainc(a, b, x) < share, np.zeros(len(a)), np.ones(len(a)), 110
        )
    return quantile


def _bisect(
    is_below: Callable[[Numbers], NDArray[np.bool_]], low: Numbers, high: Numbers, steps: int
) -> Numbers:
    for _ in range(steps):
        middle = (low + high) / 2
        below = is_below(middle)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low


def paired_rates(gains: ArrayLike, losses: ArrayLike, pairs: ArrayLike, confidence: float) -> Interval:
    """Return Bonett and Price's interval of a difference of paired rates, given the pairs that disagree."""
    count = np.where(np.asarray(pairs) > 0, pairs, np.nan) + 2
    up, down = (np.asarray(gains) + 1) / count, (np.asarray(losses) + 1) / count
    half_width = scipy.special.ndtri((1 + confidence) / 2) * np.sqrt((up + down - (up - down) ** 2) / count)
    return np.clip(up - down - half_width, -1, 1), np.clip(up - down + half_width, -1, 1)


def student_t(mean: ArrayLike, variance: ArrayLike, trials: ArrayLike, confidence: float) -> Interval:
    """Return the approximate interval of a mean, given the sample variance. It needs two trials."""
    count = np.where(np.asarray(trials) > 1, trials, np.nan)
    half_width = scipy.special.stdtrit(count - 1, (1 + confidence) / 2) * np.sqrt(
        np.asarray(variance) / count
    )
    return np.asarray(mean) - half_width, np.asarray(mean) + half_width


def skewed_mean(
    trials: Numbers, mean: Numbers, second: Numbers, third: Numbers, unseen: Interval, confidence: float
) -> Interval:
    """Return the approximate interval of a mean, with room for trials that are too rare to have been drawn.

    second, third: the sums of the powers of the deviations from the mean.
    unseen: how far below and above the mean such a trial may lie. An infinite distance leaves that end open.

    For each end, one more trial is imagined on its side: that far off, or as far as the trials that skew the
    sample. The end is a quantile of the mean under Dirichlet weights, from the gamma law with the same three
    moments, after Fay and Feuer (1997). So it is Student's t for a symmetric sample, and nearly the exact
    Poisson limit where a few trials, or none, carry the variance.
    """
    count, normal = np.where(trials > 1, trials, np.nan), scipy.special.ndtri((1 + confidence) / 2)
    student = scipy.special.stdtrit(count - 1, (1 + confidence) / 2)

    def reach(third: Numbers, far: Numbers) -> Numbers:
        far = np.fmax(far, third / second)
        spread = np.hypot(np.sqrt(second * count / (count - 1)) * student / normal, far)
        skew = np.nan_to_num(2 * ((np.cbrt(third) / spread) ** 3 + (far / spread) ** 3))
        root = normal / 6 - skew / 36  # Wilson and Hilferty's quantile, multiplied out
        quantile = 2 * root * (3 + 3 * skew * root + (skew * root) ** 2)
        return np.asarray((far + quantile * spread) / count)

    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        return mean - reach(-third, unseen[0]), mean + reach(third, unseen[1])


def bounded_mean(
    mean: ArrayLike,
    variance: ArrayLike,
    trials: ArrayLike,
    ends: tuple[ArrayLike, ArrayLike],
    confidence: float,
) -> Interval:
    """Return an interval of a mean that is valid for every distribution between two ends.

    It is where two intervals overlap, each with half the error rate: that of Hoeffding's Theorem 1 (1963),
    which is tight near the ends, and Maurer and Pontil's empirical Bernstein interval (2009, Theorem 4),
    which is tight where the variance is small.
    """
    least, span = np.asarray(ends[0], np.float64), np.subtract(ends[1], ends[0], dtype=np.float64)
    count, error = np.where(np.asarray(trials) > 0, trials, np.nan), (1 - confidence) / 4
    with np.errstate(invalid="ignore", divide="ignore"):
        share = np.clip((np.asarray(mean, np.float64) - least) / span, 0, 1) + 0 * count
        level = np.log(2 / error)
        reach = np.sqrt(2 * np.asarray(variance) * level / count) / span + 7 * level / (3 * (count - 1))
    divergence = np.log(1 / error) / count
    low = np.fmax(_least_share(share, divergence), share - reach)
    high = np.fmin(1 - _least_share(1 - share, divergence), share + reach)
    return np.minimum(least + span * low, mean), np.maximum(least + span * high, mean)


def _least_share(share: Numbers, divergence: Numbers) -> Numbers:
    """Return the least p with KL(share ‖ p) ≤ divergence, rounded down."""

    def is_too_far(p: Numbers) -> NDArray[np.bool_]:
        return np.asarray(
            scipy.special.rel_entr(share, p) + scipy.special.rel_entr(1 - share, 1 - p) > divergence
        )

    return _bisect(is_too_far, 0 * share, share, 44)
