"""The score test of proportional odds: whether a term has the same effect at every threshold.

The alternative gives each threshold k its own coefficients, so that P(y > k) = σ(xβₖ). With U the
gradient of its log-likelihood and I its expected information, both at the proportional-odds fit,
the statistic is UᵀI⁻¹U. A term's test frees only that term's coefficients. Nothing is refitted, so
the test exists even where one threshold's binary split is separated, which is common.

With clusters or sampling weights the statistic is a weighted sum of χ² variables. Rao and Scott's
second-order correction refers it to the multiple of χ² that has the same mean and variance.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import sumprod
from typing import NamedTuple, TypedDict

from ..core.cholesky import Cholesky, expand_symmetric
from ..core.errors import Diagnostic, Option
from ..core.special import sigmoid
from ..core.terms import Term
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..design.problem import Problem
from ..diagnostics import format_list
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import apply_weights, scale_vector, sum_vectors
from ..options import WeightKind
from ..solvers.basis import (
    INTERCEPT_COLUMN,
    Basis,
    Combination,
    center_columns,
    drop_dependent_columns,
    multiply_symmetric,
    project_vector,
    select_raw_columns,
)
from ..solvers.solution import Solution
from .cumulative_logits import build_limit_offsets, compute_cumulative_logits
from .distributions import SIGNIFICANCE_LEVEL, compute_chi_squared_tail
from .goodness_of_fit import list_feature_columns
from .sandwich import compute_unit_gradients
from .variance_inflation import convert_to_working_columns

MAX_ALTERNATIVE_COEFFICIENTS = 1000  # the time is cubic in their number
# A direction has no information of its own if its pivot is below this fraction of its magnitude.
MIN_PIVOT_RATIO = 1e-10


class _TestResult(TypedDict):
    """One test. `statistic` and `p_value` are None if the data have no information on it."""

    statistic: float | None
    df: int
    p_value: float | None


class _RowDerivatives(NamedTuple):
    """The derivatives of each row's weighted log-likelihood in its cumulative logits.

    The information in them is tridiagonal. `off_diagonal[k]` is minus that of logits k and k + 1.
    """

    residuals: list[Vector]
    diagonal: list[Vector]
    off_diagonal: list[Vector]


def run_proportional_odds_test(
    problem: Problem, solution: Solution, terms: Sequence[Term]
) -> tuple[dict[str, object], list[Diagnostic]]:
    """Return the test of all `terms` and of each, and a note if it is undefined or rejects."""
    columns = [0, *list_feature_columns(problem, solution)]
    reason = _find_undefined_reason(problem, len(columns))
    if reason is not None:
        note = Diagnostic(
            "undefined_proportional_odds_test",
            "There is no test of proportional odds, because {reason}.",
            reason=reason,
        )
        return {}, [note]

    centered = select_raw_columns(center_columns(problem.X, INTERCEPT_COLUMN), columns)
    basis = drop_dependent_columns(centered, problem.scaled_weights)
    score_test = _ScoreTest(problem, solution, basis.X)
    overall = score_test.run([{m: 1.0} for m in range(1, basis.X.column_count)])
    by_term = {term.label: score_test.run(_list_term_columns(basis, term)) for term in terms}
    method = "Rao-Scott score" if _has_complex_design(problem) else "score"
    result = {"method": method, **overall, "terms": by_term}
    return {"proportional_odds": result}, _describe_results(overall, by_term)


def _find_undefined_reason(problem: Problem, column_count: int) -> Diagnostic | str | None:
    """Return why a model of `column_count` columns, with the intercept, has no test, or None."""
    threshold_count = len(problem.target.labels) - 1
    if threshold_count == 1:
        return "two classes have only one threshold"
    if column_count == 1:
        return "the model has no terms"
    if problem.imputed_columns:
        return "imputed values would make its p-values wrong"
    if threshold_count * column_count > MAX_ALTERNATIVE_COEFFICIENTS:
        return Diagnostic(
            "reason",
            "its alternative has {count:,} coefficients, and the limit is {limit:,}",
            count=threshold_count * column_count,
            limit=MAX_ALTERNATIVE_COEFFICIENTS,
        )
    return None


def _has_complex_design(problem: Problem) -> bool:
    """Return whether the variance of U differs from I even if the model is correct."""
    sample = problem.sample
    return sample.clusters is not None or sample.weight_kind == WeightKind.SAMPLING


def _list_term_columns(basis: Basis, term: Term) -> list[Combination]:
    columns = [j for j in basis.kept_columns if term.start <= j < term.stop]
    return [convert_to_working_columns(basis, j) for j in columns]


def _describe_results(overall: _TestResult, by_term: dict[str, _TestResult]) -> list[Diagnostic]:
    """Return a note on the terms that have no test, and one if the assumption is rejected."""
    p_values = {
        label: test["p_value"] for label, test in by_term.items() if test["p_value"] is not None
    }
    notes = []
    if untested_labels := [label for label in by_term if label not in p_values]:
        note = Diagnostic(
            "undefined_proportional_odds_test",
            "There is no test of proportional odds for {terms}, because the separated data do not "
            "determine an effect at more than one threshold.",
            terms=format_list(untested_labels),
        )
        notes.append(note)

    if overall["p_value"] is None or not p_values:
        return notes
    # Bonferroni's adjustment keeps a model of many terms from getting the note by chance.
    adjusted_p_value = len(p_values) * min(p_values.values())
    if min(overall["p_value"], adjusted_p_value) < SIGNIFICANCE_LEVEL:
        labels = [label for label, p_value in p_values.items() if p_value < SIGNIFICANCE_LEVEL]
        note = Diagnostic(
            "nonproportional_odds",
            "The test rejects proportional odds for {terms}, so one odds ratio averages effects "
            "that differ between thresholds. To see whether they differ enough to matter, compare "
            "with a multinomial model ({model} and no {order}), or with a binary model at each "
            "threshold. If they do, report that instead.",
            Option("model", "logistic"),
            Option("order"),
            terms=format_list(labels) or "the terms together",
        )
        notes.append(note)
    return notes


class _ScoreTest:
    """The alternative model on the working columns `X`, whose first is the intercept.

    A direction is a combination of its coefficients, which are those of each threshold in turn.
    """

    def __init__(self, problem: Problem, solution: Solution, X: ColumnMatrix) -> None:
        derivatives = _compute_row_derivatives(problem, solution)
        self._gradient = [g for residual in derivatives.residuals for g in X.rmatvec(residual)]
        self._information = _assemble_information(X, derivatives)
        self._gradient_covariance = None
        if _has_complex_design(problem):
            gradients = compute_unit_gradients(X, derivatives.residuals, problem.sample)
            self._gradient_covariance = expand_symmetric(gradients.matrix.gram(gradients.weights))

        self._starts = range(0, len(self._gradient), X.column_count)
        self._directions: list[Combination] = []
        self._factor = Cholesky()  # of the information in those directions
        self._add_directions({start: 1.0} for start in self._starts)
        self._add_directions(
            {start + m: 1.0 for start in self._starts} for m in range(1, X.column_count)
        )
        self._null_dimension = len(self._directions)

    def run(self, columns: Sequence[Combination]) -> _TestResult:
        """Return the test that each of `columns` has the same coefficient at every threshold."""
        del self._directions[self._null_dimension :]
        self._factor.truncate(self._null_dimension)
        self._add_directions(
            {start + m: x for m, x in column.items()}
            for start in self._starts[1:]
            for column in columns
        )
        z = self._standardize(self._project(self._gradient))
        df = len(z)
        if df == 0:
            return _TestResult(statistic=None, df=df, p_value=None)
        statistic = sumprod(z, z)
        if self._gradient_covariance is None:
            p_value = compute_chi_squared_tail(statistic, df)
            return _TestResult(statistic=statistic, df=df, p_value=p_value)
        z_covariance = self._standardize_covariance(self._gradient_covariance)
        return _apply_rao_scott_correction(statistic, z_covariance)

    def _add_directions(self, directions: Iterable[Combination]) -> None:
        """Append each of `directions`, unless the earlier ones account for its information."""
        for direction in directions:
            product = multiply_symmetric(self._information, direction)
            coordinates = self._factor.solve_lower(self._project(product))
            [entry] = project_vector(product, [direction])
            magnitude = sum(x * x * self._information[j][j] for j, x in direction.items())
            if entry - sumprod(coordinates, coordinates) > MIN_PIVOT_RATIO * magnitude:
                self._factor.append_row(coordinates, entry)
                self._directions.append(direction)

    def _project(self, gradient: Vector) -> list[float]:
        """Return the derivative along each direction."""
        return project_vector(gradient, self._directions)

    def _standardize(self, derivatives: Vector) -> list[float]:
        """Return z: the part of the `derivatives` outside the null model, at unit information."""
        return self._factor.solve_lower(derivatives)[self._null_dimension :]

    def _standardize_covariance(self, gradient_covariance: Sequence[Vector]) -> list[list[float]]:
        """Return the covariance of z, by standardizing the rows and then the columns."""
        products = (multiply_symmetric(gradient_covariance, v) for v in self._directions)
        rows = [self._standardize(self._project(product)) for product in products]
        return [self._standardize(column) for column in zip(*rows)]


def _apply_rao_scott_correction(statistic: float, z_covariance: Sequence[Vector]) -> _TestResult:
    """Return the test of `statistic`, which is zᵀz, divided by the mean design effect.

    The design effects are the eigenvalues of `z_covariance`.
    """
    df = len(z_covariance)
    effect_sum = sum(row[j] for j, row in enumerate(z_covariance))
    if effect_sum < MIN_PIVOT_RATIO:  # every unit's z is 0, and so is their sum
        return _TestResult(statistic=0.0, df=df, p_value=1.0)
    effective_df = effect_sum**2 / sum(sumprod(row, row) for row in z_covariance)
    p_value = compute_chi_squared_tail(effective_df * statistic / effect_sum, effective_df)
    return _TestResult(statistic=df * statistic / effect_sum, df=df, p_value=p_value)


def _compute_row_derivatives(problem: Problem, solution: Solution) -> _RowDerivatives:
    """Return the derivatives at `solution`, or in the limit of its likelihood.

    Logit k moves probability at the rate fₖ from class k to class k + 1, so the derivatives of
    their log probabilities are −fₖ/pₖ and fₖ/pₖ₊₁.
    """
    logits = _compute_fitted_logits(problem, solution)
    above = [list(map(sigmoid, logit)) for logit in logits]
    below = [[sigmoid(-x) for x in logit] for logit in logits]
    probabilities = [below[0]]
    for lower, upper in pairwise(zip(above, below)):
        # This is the difference of the two tails, in a form that does not cancel where both are 1.
        probabilities.append([a * d - b * c for a, b, c, d in zip(*lower, *upper)])
    probabilities.append(above[-1])

    weights = problem.scaled_weights
    y = problem.sample.class_indices
    derivatives = _RowDerivatives([], [], [])
    previous_density = None
    for k, density in enumerate(map(multiply_elementwise, above, below)):
        lower_ratios, upper_ratios = [
            apply_weights([f / p if p > 0.0 else 0.0 for f, p in zip(density, column)], weights)
            for column in probabilities[k : k + 2]
        ]
        residuals = [
            -lower if label == k else upper if label == k + 1 else 0.0
            for label, lower, upper in zip(y, lower_ratios, upper_ratios)
        ]
        derivatives.residuals.append(residuals)
        ratio_sums = sum_vectors([lower_ratios, upper_ratios])
        derivatives.diagonal.append(multiply_elementwise(density, ratio_sums))
        if previous_density is not None:
            derivatives.off_diagonal.append(multiply_elementwise(previous_density, lower_ratios))
        previous_density = density
    return derivatives


def _compute_fitted_logits(problem: Problem, solution: Solution) -> list[Vector]:
    eta = solution.compute_source_scores()
    thresholds = solution.coefficient_rows[0][problem.X.column_count :]
    return compute_cumulative_logits(eta, thresholds, build_limit_offsets(solution))


def _assemble_information(X: ColumnMatrix, derivatives: _RowDerivatives) -> list[list[float]]:
    """Return the full information matrix, which has a block for each pair of thresholds."""
    lower = X.gram(derivatives.diagonal[0])
    for k, off_diagonal in enumerate(derivatives.off_diagonal):
        zeros = [0.0] * (k * X.column_count)
        block = expand_symmetric(X.gram(off_diagonal))
        for row, diagonal_row in zip(block, X.gram(derivatives.diagonal[k + 1])):
            lower.append(zeros + scale_vector(row, -1.0) + diagonal_row)
    return expand_symmetric(lower)
