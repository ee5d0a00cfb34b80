"""Tail probabilities of the normal, t, F and χ² distributions.

Each keeps its relative accuracy far into the tail, so a p-value of 1e-300 has correct digits.
"""

from __future__ import annotations

from collections.abc import Callable
from math import erfc, exp, lgamma, log, log1p, sqrt

from ..core.compat import EPS, MAX_EXP_VALUE

SIGNIFICANCE_LEVEL = 0.05
Z_95 = 1.959963984540054  # P(|Z| > Z_95) = SIGNIFICANCE_LEVEL
MAX_SQUARABLE = MAX_EXP_VALUE**0.45  # its square is well below the largest float
MIN_STIRLING_ARGUMENT = 1000.0  # from here on, one correction term of the series is enough
MAX_FRACTION_TERMS = 100_000
GAMMA_SERIES_TERMS = 20  # for x < 1, the next term is below 1/20!, which is less than EPS


def compute_two_sided_tail(t: float, df: float | None = None) -> float:
    """Return P(|T| > |t|) for Student's t with `df` degrees of freedom (None for the normal).

    >>> round(compute_two_sided_tail(Z_95), 12), round(compute_two_sided_tail(1.0, df=1), 12)
    (0.05, 0.5)
    """
    if df is None:
        return erfc(abs(t) / sqrt(2.0))
    if abs(t) > MAX_SQUARABLE:
        # t² could overflow. This far out, the tail is proportional to |t| to the power −df.
        decay: float = (MAX_SQUARABLE / abs(t)) ** df
        return compute_two_sided_tail(MAX_SQUARABLE, df) * decay
    return compute_f_tail(t * t, 1, df)


def compute_critical_value(df: float | None = None) -> float:
    """Return the t for which P(|T| > t) = 0.05, by bisection (`df` is None for the normal)."""
    if df is None:
        return Z_95
    low = Z_95
    high = 2 * Z_95
    while high < sqrt(MAX_EXP_VALUE) and compute_two_sided_tail(high, df) > SIGNIFICANCE_LEVEL:
        low = high
        high *= 2
    while high - low > 4 * EPS * high:
        middle = (low + high) / 2
        if compute_two_sided_tail(middle, df) > SIGNIFICANCE_LEVEL:
            low = middle
        else:
            high = middle
    return high


def compute_f_tail(f: float, df1: int, df2: float) -> float:
    """Return P(F > f) with `df1` and `df2` degrees of freedom.

    It is the regularized incomplete beta function Iₓ(df2/2, df1/2) at x = 1/(1 + f·df1/df2).
    """
    if f <= 0.0:
        return 1.0
    a = df2 / 2
    b = df1 / 2
    odds = f * df1 / df2
    if df2 * sqrt(EPS) > 0.1:
        # x is so near 1 that its rounding exceeds the error of Bartlett's χ² approximation.
        return compute_chi_squared_tail((df2 + b - 1) * log1p(odds), df1)

    x = 1 / (1 + odds)
    complement = odds / (1 + odds)
    prefactor = exp(
        b * log(complement) - a * log1p(odds) + _compute_log_gamma_ratio(a, b) - lgamma(b)
    )
    if complement > (b + 1) / (a + b + 2):
        return prefactor * _compute_beta_fraction(x, a, b)
    # The continued fraction converges slowly here, so use Iₓ(a, b) = 1 − I₁₋ₓ(b, a).
    return 1.0 - prefactor * _compute_beta_fraction(complement, b, a)


def compute_chi_squared_tail(statistic: float, df: float) -> float:
    """Return P(χ² > statistic). Each two degrees of freedom add one term of a Poisson sum.

    >>> round(compute_chi_squared_tail(Z_95**2, 1), 12)
    0.05
    """
    if statistic <= 0.0:
        return 1.0
    x = statistic / 2
    term_count, shift = divmod(df / 2, 1)
    tail = sum(_compute_poisson_term(k + shift, x) for k in range(int(term_count)))
    if shift:
        tail += _compute_gamma_tail(shift, x)
    return min(1.0, tail)


def _compute_poisson_term(a: float, x: float) -> float:
    """Return xᵃe⁻ˣ/Γ(a + 1)."""
    return exp(a * log(x) - x - lgamma(a + 1))


def _compute_gamma_tail(a: float, x: float) -> float:
    """Return the regularized upper incomplete gamma function Q(a, x), for 0 < a < 1."""
    if a == 0.5:
        return erfc(sqrt(x))
    if x < 1.0:  # the continued fraction converges slowly here
        return 1.0 - sum(_compute_poisson_term(a + k, x) for k in range(GAMMA_SERIES_TERMS))

    def compute_numerator(k: int) -> float:
        return (k // 2 + 1 - a if k % 2 else k // 2) / x

    return _compute_poisson_term(a - 1, x) / _evaluate_continued_fraction(compute_numerator)


def _compute_log_gamma_ratio(a: float, b: float) -> float:
    """Return log Γ(a + b) − log Γ(a)."""
    if a < MIN_STIRLING_ARGUMENT:
        return lgamma(a + b) - lgamma(a)
    # The two logarithms would cancel, so subtract their Stirling series term by term.
    return (a - 0.5) * log1p(b / a) + b * log(a + b) - b - b / (12 * a * (a + b))


def _compute_beta_fraction(x: float, a: float, b: float) -> float:
    """Return Iₓ(a, b) divided by xᵃ(1 − x)ᵇ/B(a, b) (DLMF 8.17.22)."""

    def compute_numerator(k: int) -> float:
        m = k // 2
        coefficient = -(a + m) * (a + b + m) if k % 2 else m * (b - m)
        return coefficient * x / ((a + k - 1) * (a + k))

    return 1 / (a * _evaluate_continued_fraction(compute_numerator))


def _evaluate_continued_fraction(compute_numerator: Callable[[int], float]) -> float:
    """Return 1 + d₁/(1 + d₂/(1 + …)) by Lentz's method, where dₖ = `compute_numerator(k)`."""
    tiny = 1 / MAX_EXP_VALUE  # replaces a denominator of exactly 0
    value = 1.0
    numerator_ratio = 1.0
    denominator_ratio = 0.0
    converged_step_count = 0
    for k in range(1, MAX_FRACTION_TERMS):
        d = compute_numerator(k)
        numerator_ratio = (1 + d / numerator_ratio) or tiny
        denominator_ratio = 1 / ((1 + d * denominator_ratio) or tiny)
        correction = numerator_ratio * denominator_ratio
        value *= correction
        if abs(correction - 1) <= 2 * EPS:
            converged_step_count += 1
        else:
            converged_step_count = 0
        if converged_step_count == 2:  # odd and even terms differ in size, so test one of each
            break
    return value
