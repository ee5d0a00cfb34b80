"""A joint test of all the coefficients of each term, as in R's `drop1`.

A hypothesis is a list of contrasts, each of which is 0 if the term has no effect. The test is by
the likelihood ratio, unless robust standard errors mean that the likelihood is not assumed correct.
For separated data, it compares the limits of the likelihood with and without the term.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import log1p, sumprod
from typing import NamedTuple

from ..core.cholesky import Cholesky
from ..core.compat import EPS
from ..core.errors import Diagnostic
from ..core.terms import Term
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from ..design.problem import Problem
from ..diagnostics import format_list
from ..linalg.kernels import compute_gram
from ..linalg.qr import compute_qr
from ..parallel import SERIAL, Workers
from ..solvers.solution import Method, Solution
from ..solvers.solve import fit_submodel
from .covariance import Covariance, CovarianceType
from .distributions import compute_chi_squared_tail, compute_f_tail
from .profile_likelihood import ProfileLikelihood

MIN_PIVOT_RATIO = 1e4 * EPS  # below it, the covariance of a hypothesis is singular


class _TermTest(NamedTuple):
    """The result of one test. `statistic` and `p_value` are None if the test is undefined."""

    df: int
    statistic: float | None = None
    p_value: float | None = None


class _Hypothesis(NamedTuple):
    """The contrasts that test a term. They are the same in each linear predictor.

    Each of `combinations` is a contrast of the coefficients of `columns`. None tests them all.
    """

    columns: list[int]
    combinations: Sequence[Vector] | None

    def count_contrasts(self) -> int:
        """Return the number of contrasts in one linear predictor."""
        return len(self.columns if self.combinations is None else self.combinations)

    def apply(self, vectors: Sequence[Vector]) -> Sequence[Vector]:
        """Return one vector for each contrast, given one for each of `columns`."""
        if self.combinations is None:
            return vectors
        return [combine_columns(vectors, combination) for combination in self.combinations]


def run_term_tests(
    problem: Problem,
    solution: Solution,
    covariance: Covariance,
    terms: Sequence[Term],
    workers: Workers = SERIAL,
) -> tuple[dict[str, object], list[Diagnostic]]:
    """Return the test of each term that no interaction contains, and a note on undefined tests."""
    tested_terms = _select_maximal_terms(terms)
    hypotheses = [_build_hypothesis(solution, term, terms) for term in tested_terms]
    if covariance.type == CovarianceType.MODEL:
        if solution.method is Method.PRIOR:
            ratios = workers.map_fits(
                partial(_compare_limits, solution, terms), tested_terms, "test"
            )
        else:
            ratios = _compute_likelihood_ratios(solution, hypotheses, workers)
        results = [
            _run_likelihood_ratio_test(problem, solution, covariance.df, hypothesis, ratio)
            for hypothesis, ratio in zip(hypotheses, ratios)
        ]
        is_penalized = solution.method is Method.FIRTH
        # The saved format fixes this spelling.
        method = "penalised likelihood ratio" if is_penalized else "likelihood ratio"
    else:
        results = _run_wald_tests(solution, covariance, hypotheses, workers)
        method = "Wald"

    tests = {term.label: result for term, result in zip(tested_terms, results)}
    statistics: dict[str, object] = {
        "test_method": method,
        "test_statistics": {label: test.statistic for label, test in tests.items()},
        "test_df": {label: test.df for label, test in tests.items()},
        "test_p_values": {label: test.p_value for label, test in tests.items()},
    }
    untested_labels = [label for label, test in tests.items() if test.statistic is None]
    if not untested_labels:
        return statistics, []
    note = Diagnostic(
        "undefined_term_test",
        "There is no test for a term that adds nothing to the other terms, nor a Wald test for one "
        "that is separated or has too few clusters for its coefficients: {terms}.",
        terms=format_list(untested_labels),
    )
    return statistics, [note]


def _select_maximal_terms(terms: Sequence[Term]) -> list[Term]:
    """Return the terms whose factors are not a proper subset of another term's."""
    factor_sets = [{factor.label for factor in term.factors} for term in terms]
    return [
        term
        for term, factors in zip(terms, factor_sets)
        if not any(factors < other_factors for other_factors in factor_sets)
    ]


def _build_hypothesis(solution: Solution, term: Term, terms: Sequence[Term]) -> _Hypothesis:
    """Return the contrasts that test what `term` adds to the other `terms`.

    Without the term, a column that was dropped from another term may become estimable and replace
    part of it. Only the orthogonal complement of those parts is tested.
    """
    columns = [j for j in solution.kept_columns if term.start <= j < term.stop]
    other_columns = {
        j for other in terms if other is not term for j in range(other.start, other.stop)
    }
    replaced_parts = [
        [dependency.get(j, 0.0) for j in columns]
        for dropped_column, dependency in solution.dependencies
        if dropped_column in other_columns
    ]
    replaced_basis, _ = compute_qr(replaced_parts)
    if not replaced_basis:
        return _Hypothesis(columns, None)
    unit_vectors = [[float(i == j) for j in columns] for i in columns]
    full_basis, _ = compute_qr(replaced_basis + unit_vectors)
    return _Hypothesis(columns, full_basis[len(replaced_basis) :])


def _compute_likelihood_ratios(
    solution: Solution, hypotheses: Sequence[_Hypothesis], workers: Workers
) -> list[float]:
    """Return twice the rise of the minimum under each hypothesis."""
    minimum = solution.minimum
    assert minimum is not None
    contrast_sets = []
    for hypothesis in hypotheses:
        contrasts: list[Vector] = []
        for k in range(len(solution.coefficient_rows)):
            coefficients = [(k, j) for j in hypothesis.columns]
            contrasts += hypothesis.apply(list(minimum.iter_contrasts(coefficients)))
        contrast_sets.append(contrasts)
    profile = ProfileLikelihood(minimum)
    return workers.map_fits(profile.compute_test_statistic, contrast_sets, "test")


def _compare_limits(solution: Solution, terms: Sequence[Term], omitted_term: Term) -> float:
    """Return twice the rise of the loss's infimum without a term, which may separate fewer rows."""
    columns = [
        j
        for term in terms
        if term.start != omitted_term.start
        for j in range(term.start, term.stop)
    ]
    reduced_loss = solution.null_loss
    if set(columns).intersection(solution.kept_columns):
        intercept = [0] if solution.settings.has_intercept else []
        _, minimum = fit_submodel(solution, intercept + columns)
        reduced_loss = 0.0 if minimum is None else minimum.result.point.loss
    return max(0.0, 2 * (reduced_loss - solution.loss))


def _run_likelihood_ratio_test(
    problem: Problem,
    solution: Solution,
    residual_df: float | None,
    hypothesis: _Hypothesis,
    statistic: float,
) -> _TermTest:
    df = hypothesis.count_contrasts() * len(solution.coefficient_rows)
    if df == 0:
        return _TermTest(df)
    if residual_df is None:
        return _TermTest(df, statistic, compute_chi_squared_tail(statistic, df))
    # For least squares, the profile gives the increase in the residual sum of squares.
    # The F test is the exact form of the likelihood-ratio test.
    relative_increase = statistic / (2 * solution.loss)
    likelihood_ratio = problem.sample.total_weight * log1p(relative_increase)
    p_value = compute_f_tail(relative_increase * residual_df / df, df, residual_df)
    return _TermTest(df, likelihood_ratio, p_value)


def _run_wald_tests(
    solution: Solution, covariance: Covariance, hypotheses: Sequence[_Hypothesis], workers: Workers
) -> list[_TermTest]:
    assert covariance.factor is not None
    # A row holds a contrast's estimate, followed by its entry in each vector of the factor.
    row_sets = []
    for hypothesis in hypotheses:
        rows: list[Vector] = []
        for k, coefficients in enumerate(solution.coefficient_rows):
            start = k * len(coefficients)
            coefficient_rows = [
                [coefficients[j], *(vector[start + j] for vector in covariance.factor)]
                for j in hypothesis.columns
            ]
            rows += hypothesis.apply(coefficient_rows)
        row_sets.append(rows)
    statistics = workers.map_fits(_compute_wald_statistic, row_sets, "test")

    results = []
    undetermined_columns = {j for _, j in solution.undetermined_coefficients}
    for hypothesis, rows, statistic in zip(hypotheses, row_sets, statistics):
        df = len(rows)
        if df == 0 or statistic is None or undetermined_columns.intersection(hypothesis.columns):
            results.append(_TermTest(df))
        elif covariance.df is None:
            results.append(_TermTest(df, statistic, compute_chi_squared_tail(statistic, df)))
        else:
            p_value = compute_f_tail(statistic / df, df, covariance.df)
            results.append(_TermTest(df, statistic, p_value))
    return results


def _compute_wald_statistic(rows: Sequence[Vector]) -> float | None:
    """Return bᵀV⁻¹b, or None if V is singular. Each row is an entry of b, then V's factor."""
    estimates = [row[0] for row in rows]
    factor = Cholesky(compute_gram([row[1:] for row in rows]))
    if not factor.min_pivot_ratio > MIN_PIVOT_RATIO:
        return None
    z = factor.solve_lower(estimates)
    return sumprod(z, z)
