"""95% intervals, rounded outwards to four places."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, exp, floor, inf, lgamma, log, log1p, sqrt
from statistics import fmean

Interval = list[float]


def clopper_pearson(successes: int, trials: int) -> Interval:
    """The exact interval for a proportion, given independent trials."""
    if not 0 <= successes <= trials:
        raise ValueError(f"{successes} successes do not fit into {trials} trials")
    low = _beta_quantile(0.025, successes, trials - successes + 1) if successes else 0.0
    high = _beta_quantile(0.975, successes + 1, trials - successes) if successes < trials else 1.0
    return _outwards(low, high)


def student(values: Sequence[float], limit: float = inf) -> Interval | None:
    """Student's interval for a mean. It is approximate, and there is none without spread. It stays within ±`limit`."""
    if len(set(values)) < 2:
        return None
    mean, freedom = fmean(values), len(values) - 1
    share = _beta_quantile(0.05, freedom / 2, 0.5)
    error = sqrt(sum((value - mean) ** 2 for value in values) / freedom / len(values))
    reach = sqrt(freedom * (1 - share) / share) * error
    return _outwards(max(-limit, mean - reach), min(limit, mean + reach))


def jackknife(whole: float, without_each: Sequence[float], least: float = -1) -> Interval | None:
    """An approximate interval for a coefficient of at most 1, from its value without each cluster in turn."""
    count, centre = len(without_each), fmean(without_each or [0])
    if not (spread := student([(count - 1) * (centre - each) + whole for each in without_each])):
        return None
    return [max(least, spread[0]), min(1, spread[1])]


@lru_cache(maxsize=20_000)
def binomial_tail(successes: int, trials: int, chance: float) -> float:
    """The chance of so many successes or more, in floating point."""
    if successes <= 0 or successes > trials or chance in (0, 1):
        return float(successes <= trials * chance or successes <= 0)
    return _beta_cdf(chance, successes, trials - successes + 1)


def _outwards(low: float, high: float) -> Interval:
    return [floor(low * 10_000) / 10_000, ceil(high * 10_000) / 10_000]


@lru_cache(maxsize=1_000)
def _beta_quantile(chance: float, a: float, b: float) -> float:
    low, high = 0.0, 1.0
    for _ in range(44):
        middle = (low + high) / 2
        low, high = (middle, high) if _beta_cdf(middle, a, b) < chance else (low, middle)
    return (low + high) / 2


def _beta_cdf(x: float, a: float, b: float) -> float:
    """By its continued fraction, from whichever end converges. The convergents are kept as ratios of neighbours."""
    if x > (a + 1) / (a + b + 2) + 1e-12:
        return 1 - _beta_cdf(1 - x, b, a)
    upper, lower, whole, change, step = 1.0, 0.0, 1.0, 0.0, 0
    while abs(change - 1) > 1e-15 and step < 100_000:
        step += 1
        half = step // 2
        top = -(a + half) * (a + b + half) if step % 2 else half * (b - half)
        term = top * x / ((a + step - 1) * (a + step))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        whole *= (change := upper * lower)
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a + 1) - lgamma(b)) / whole
