"""Average marginal effects over the training rows, with standard errors by the delta method.

A prediction is a class's probability, or a linear model's value. The effect of a numeric column is
the prediction's derivative. That of a level, or of a 0/1 column, is a difference of predictions.

For separated data, a column whose terms are all estimable cannot move a row out of its separated
state. Its effect is that in the limit of the likelihood, where an excluded class has probability 0.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from math import isfinite, sumprod
from typing import NamedTuple

from ..core.compat import EPS
from ..core.constraints import Constraint
from ..core.errors import Diagnostic
from ..core.expressions import evaluate_expression
from ..core.factors import TEXT_INPUT, CategoricalFactor, Factor, NumericInputFactor
from ..core.labels import deduplicate
from ..core.model import Model
from ..core.pairs import KnotAxis, LevelAxis
from ..core.splines import LinearSplineFactor
from ..core.terms import Term
from ..core.type_aliases import Expression, SparseVector, Vector
from ..core.vectors import combine_columns, multiply_elementwise
from ..design.design_matrix import encode_term, impute_values
from ..design.model_frame import ModelFrame
from ..design.special_values import get_special_value
from ..diagnostics import format_list
from ..linalg.column_groups import ColumnGroup
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import sum_vectors
from ..solvers.solution import Solution
from .contrasts import StandardErrors
from .differentiation import differentiate
from .response_functions import ResponseFunction, RowValues, select_response_function

GRADIENT_TOLERANCE = 1e4 * EPS  # the rounding error of a mean gradient

# For each factor that is set to one value in every row: the encoding of that value.
type Counterfactual = Mapping[Factor, SparseVector]
# For each factor whose columns are replaced: the index and the values of each new column.
type Replacements = Mapping[Factor, Sequence[tuple[int, Vector]]]


class _Average(NamedTuple):
    """A mean over the training rows, and its gradients in the coefficient rows and the thresholds.

    Like the scorer's coefficient rows, each of `gradients` has a last entry for the offset.
    """

    value: float
    gradients: Sequence[Vector]
    threshold_gradient: Vector


class _Effect(NamedTuple):
    """An effect on each prediction. `averages` is empty if undefined."""

    name: str
    averages: list[_Average]


def compute_marginal_effects(
    frame: ModelFrame, solution: Solution, model: Model, terms: Sequence[Term]
) -> tuple[dict[str, object], list[Diagnostic]]:
    """Return the effects of the columns of `terms`, and a note on those that are undefined."""
    if model.kind == "conditional":
        note = Diagnostic(
            "unidentified_marginal_effect",
            "A conditional model has no marginal effects: a probability depends on its stratum's "
            "intercept, which the conditional likelihood does not estimate. Report odds ratios.",
        )
        return {}, [note]

    prefixes = select_response_function(model).prefixes
    standard_errors = None if model.std_errors is None else StandardErrors(model)
    margins = {}
    std_errors = {}
    undefined_names = []
    for name, averages in _iter_all_effects(frame, solution, model, terms):
        if not (averages and isfinite(averages[0].value) and _is_estimable(model, averages)):
            undefined_names.append(name)
            continue
        for prefix, average in zip(prefixes, averages):
            margins[prefix + name] = average.value
            if standard_errors is not None:
                # The offset's coefficient is known exactly, so its derivative is omitted.
                gradient = [entry for row in average.gradients for entry in row[:-1]]
                gradient += average.threshold_gradient
                std_errors[prefix + name] = standard_errors.compute(list(enumerate(gradient)))

    statistics: dict[str, object] = {"margins": margins, "margin_errors": std_errors or None}
    if not undefined_names:
        return statistics, []
    note = Diagnostic(
        "undefined_marginal_effect",
        "There is no marginal effect for a column that is free text, has no derivative in some "
        "row, or depends on a dropped term: {names}.",
        names=format_list(undefined_names),
    )
    return statistics, [note]


def _iter_all_effects(
    frame: ModelFrame, solution: Solution, model: Model, terms: Sequence[Term]
) -> Iterator[_Effect]:
    """Yield the effects of each column of `terms`, in the limit if its terms are all estimable."""
    undetermined = {j for _, j in solution.undetermined_coefficients}
    undetermined_columns = {
        factor.column
        for term in terms
        if undetermined.intersection(range(term.start, term.stop))
        for factor in term.factors
    }
    predictor = _AveragePredictor(frame, model, select_response_function(model))
    limit_predictor = predictor
    if undetermined:
        limit_predictor = _AveragePredictor(frame, model, select_response_function(model, solution))
    for column in deduplicate(factor.column for term in terms for factor in term.factors):
        is_estimable = column not in undetermined_columns
        yield from _iter_effects(limit_predictor if is_estimable else predictor, column)


def _iter_effects(predictor: _AveragePredictor, column: str) -> Iterator[_Effect]:
    """Yield the effects of a column, through every term that uses it."""
    all_factors = (factor for term in predictor.model.scorer.terms for factor in term.factors)
    factors = list(dict.fromkeys(factor for factor in all_factors if factor.column == column))
    numeric = [factor for factor in factors if isinstance(factor, NumericInputFactor)]
    categorical = [factor for factor in factors if isinstance(factor, CategoricalFactor)]
    indicators = [factor for factor in numeric if _is_piecewise_constant(factor)]
    differentiable = [factor for factor in numeric if factor not in indicators]

    if differentiable:
        yield _Effect(column, _compute_numeric_effect(predictor, column, differentiable))
    elif factors[0].input_type == TEXT_INPUT:
        yield _Effect(column, [])
    for indicator in indicators:
        special_value = get_special_value(indicator)  # its indicator may be scaled
        entries = [(0, 1.0)] if special_value is None else indicator.encode_number(special_value)
        counterfactuals: list[Counterfactual] = [{indicator: []}, {indicator: entries}]
        at_zero, at_one = predictor.predict_counterfactuals(counterfactuals)
        yield _Effect(indicator.label, _subtract_averages(at_one, at_zero))
    if categorical:
        axes = [factor for factor in factors if isinstance(factor, LevelAxis)]
        yield from _iter_level_effects(predictor, column, categorical, axes)


def _is_piecewise_constant(factor: NumericInputFactor) -> bool:
    """Return whether the factor is an indicator, such as a comparison or a missing indicator."""
    return differentiate(_build_expressions(factor)[0]) == 0.0


def _build_expressions(factor: NumericInputFactor) -> list[Expression]:
    """Return the factor's columns in x. A knot's weight is a difference of two spline segments."""
    if not isinstance(factor, KnotAxis):
        return factor.build_expressions()
    _, *segments = LinearSplineFactor(factor.column, factor.knots).build_expressions()
    steps: list[Expression] = [1.0, *segments, 0.0]
    return [["-", below, above] for below, above in pairwise(steps)]


def _compute_numeric_effect(
    predictor: _AveragePredictor, column: str, factors: Sequence[NumericInputFactor]
) -> list[_Average]:
    """Return the mean derivative, or for a column of 0 and 1, the change from 0 to 1."""
    values = predictor.frame.columns.numeric[column].values
    is_within_zero_one = all(value in (0.0, 1.0) for value in filter(isfinite, values))
    if not (is_within_zero_one and 0.0 in values and 1.0 in values):
        return predictor.differentiate(factors)
    counterfactuals: list[Counterfactual] = [
        {factor: factor.encode_number(x) for factor in factors} for x in (0.0, 1.0)
    ]
    at_zero, at_one = predictor.predict_counterfactuals(counterfactuals)
    return _subtract_averages(at_one, at_zero)


def _iter_level_effects(
    predictor: _AveragePredictor,
    column: str,
    factors: Sequence[CategoricalFactor],
    axes: Sequence[LevelAxis],
) -> Iterator[_Effect]:
    """Yield the change from the baseline to each other level, in `factors` and pairs' `axes`."""
    # A factor with a column for every level has no baseline, so the user's choice comes first.
    requested_baseline = predictor.frame.specification.baselines.get(column, "")
    candidates = [
        factors[0].find_level(str(requested_baseline)),
        *(factor.baseline for factor in factors),
        *factors[0].levels,
    ]
    levels = deduplicate(level for level in candidates if level)
    column_format = predictor.model.design.get_column_format(column)
    counterfactuals: list[Counterfactual] = [
        {factor: factor.encode(level, column_format) for factor in (*factors, *axes)}
        for level in levels
    ]
    at_baseline, *at_other_levels = predictor.predict_counterfactuals(counterfactuals)
    for level, at_level in zip(levels[1:], at_other_levels):
        yield _Effect(f"{column}[{level}]", _subtract_averages(at_level, at_baseline))


def _subtract_averages(minuends: list[_Average], subtrahends: list[_Average]) -> list[_Average]:
    return [_combine_averages(pair, [1.0, -1.0]) for pair in zip(minuends, subtrahends)]


def _combine_averages(averages: Sequence[_Average], multipliers: Vector) -> _Average:
    """Return Σ multiplier·average."""
    values, gradients, threshold_gradients = zip(*averages)
    return _Average(
        sumprod(values, multipliers),
        [combine_columns(rows, multipliers) for rows in zip(*gradients)],
        combine_columns(threshold_gradients, multipliers),
    )


def _is_estimable(model: Model, averages: list[_Average]) -> bool:
    """Return whether the averages are the same for any coefficients of the dropped columns."""
    gradients = [gradient for average in averages for gradient in average.gradients]
    for constraint in model.parameters.constraints:
        if model.design.terms[constraint.term_index] not in model.scorer.terms:
            continue
        tolerance = constraint.tolerance + GRADIENT_TOLERANCE
        relaxed = Constraint(constraint.term_index, tolerance, constraint.coefficients)
        for gradient in gradients:
            summands = [coefficient * gradient[j] for j, coefficient in constraint.coefficients]
            if relaxed.is_violated(sum(summands), sum(map(abs, summands))):
                return False
    return True


class _AveragePredictor:
    """A model's mean prediction over its training rows, when some of their values are changed.

    Every matrix here has the design's columns, followed by one for the offset.
    """

    def __init__(self, frame: ModelFrame, model: Model, response: ResponseFunction) -> None:
        self._response = response
        self.frame = frame
        self.model = model
        self._terms = model.scorer.terms
        self._row_count = frame.sample.observation_count
        self._coefficient_rows = [[*row, 1.0] for row in model.parameters.coefficient_rows]
        weights = frame.sample.weights or [1.0] * self._row_count
        self._weights = [weight / model.total_weight for weight in weights]  # they sum to 1
        self._X = self._build_matrix(self._encode_terms(self._terms, {}))
        self._etas = self._compute_etas(self._X)
        # The linear terms share one pass for each linear predictor, if that makes fewer passes.
        linear_terms = model.scorer.linear_terms
        self._linear_terms = set(linear_terms if len(linear_terms) > len(self._etas) else ())

    def predict_counterfactuals(
        self, counterfactuals: Sequence[Counterfactual]
    ) -> Iterator[list[_Average]]:
        """Yield the mean predictions under each counterfactual. All must set the same factors."""
        changed_terms = [
            term
            for term in self._terms
            if any(factor in counterfactuals[0] for factor in term.factors)
        ]
        fixed_terms = [term for term in self._terms if term not in changed_terms]
        fixed_groups = self._encode_terms(fixed_terms, {})
        fixed_etas = self._compute_etas(self._build_matrix(fixed_groups))

        for counterfactual in counterfactuals:
            replacements = {
                factor: self._broadcast_row(entries) for factor, entries in counterfactual.items()
            }
            changed_groups = self._encode_terms(changed_terms, replacements)
            changed_etas = self._compute_etas(self._build_matrix(changed_groups))
            etas: list[Vector] = [sum_vectors(parts) for parts in zip(fixed_etas, changed_etas)]
            X = self._build_matrix(fixed_groups + changed_groups)
            yield [self._compute_average(X, rows) for rows in self._response.evaluate(etas)]

    def differentiate(self, factors: Sequence[NumericInputFactor]) -> list[_Average]:
        """Return the mean derivative of the predictions in the column that `factors` read.

        With D the derivative of X, that of η is d = Dβ, so β affects the result through both.
        """
        terms = [term for term in self._terms if any(factor in term.factors for factor in factors)]
        if len(terms) == 1 and terms[0] in self._linear_terms:
            return self._differentiate_linear_column(terms[0].start)
        D = self._differentiate_matrix(factors)
        along_d = self._differentiate_along(self._compute_etas(D))
        averages = []
        for average, prediction in zip(along_d, self._predictions):
            through_d = self._compute_mean_gradients(D, prediction.eta_derivatives)
            gradients = [sum_vectors(pair) for pair in zip(through_d, average.gradients)]
            averages.append(average._replace(gradients=gradients))
        return averages

    def _differentiate_linear_column(self, j: int) -> list[_Average]:
        """Return `differentiate` for a column that is only column `j` of X, with no pass over X.

        Here d is the same in every row, so the result is Σₘ βₘⱼ·(the mean derivative in ηₘ).
        """
        slopes = [row[j] for row in self._coefficient_rows]
        averages = []
        for eta_derivatives in self._mean_eta_derivatives:
            average = _combine_averages(eta_derivatives, slopes)
            gradients = [list(gradient) for gradient in average.gradients]
            for gradient, derivative in zip(gradients, eta_derivatives):
                gradient[j] += derivative.value
            averages.append(average._replace(gradients=gradients))
        return averages

    @cached_property
    def _predictions(self) -> list[RowValues]:
        return self._response.evaluate(self._etas)

    @cached_property
    def _mean_eta_derivatives(self) -> list[tuple[_Average, ...]]:
        """For each prediction, its mean derivative in each linear predictor."""
        predictors = range(len(self._coefficient_rows))
        directions = ([[float(k == m)] * self._row_count for k in predictors] for m in predictors)
        return list(zip(*map(self._differentiate_along, directions)))

    def _differentiate_along(self, d: Sequence[Vector]) -> list[_Average]:
        """Return the mean derivative of each prediction along the fixed direction `d` of η."""
        derivatives = self._response.differentiate(self._etas, d)
        return [self._compute_average(self._X, derivative) for derivative in derivatives]

    def _differentiate_matrix(self, factors: Sequence[NumericInputFactor]) -> ColumnMatrix:
        """Return the derivative of X by the product rule: one summand for each factor of a term."""
        groups = []
        for factor in factors:
            xs = impute_values(self.frame.columns.numeric[factor.column], factor.fill_value)
            derivatives = [
                (j, evaluate_expression(differentiate(expression), xs))
                for j, expression in enumerate(_build_expressions(factor))
            ]
            terms = [term for term in self._terms if factor in term.factors]
            groups += self._encode_terms(terms, {factor: derivatives})
        return self._build_matrix(groups)

    def _compute_average(self, X: ColumnMatrix, rows: RowValues) -> _Average:
        threshold_gradient = [0.0] * len(self.model.threshold_names)
        for k, derivatives in rows.threshold_derivatives.items():
            threshold_gradient[k] = sumprod(self._weights, derivatives)
        gradients = self._compute_mean_gradients(X, rows.eta_derivatives)
        return _Average(sumprod(self._weights, rows.values), gradients, threshold_gradient)

    def _compute_mean_gradients(
        self, X: ColumnMatrix, eta_derivatives: Sequence[Vector]
    ) -> list[Vector]:
        """Return the mean gradients in β, from each row's derivative in each linear predictor."""
        return [
            X.rmatvec(multiply_elementwise(self._weights, derivatives))
            for derivatives in eta_derivatives
        ]

    def _compute_etas(self, X: ColumnMatrix) -> list[Vector]:
        return [X.matvec(row) for row in self._coefficient_rows]

    def _broadcast_row(self, entries: SparseVector) -> list[tuple[int, Vector]]:
        """Return constant columns with these entries. A baseline has none, and gets a 0 column."""
        return [(j, [value] * self._row_count) for j, value in entries or [(0, 0.0)]]

    def _encode_terms(self, terms: Sequence[Term], replacements: Replacements) -> list[ColumnGroup]:
        return [
            group
            for term in terms
            for group in encode_term(term, self.frame.columns, self._row_count, replacements)
        ]

    def _build_matrix(self, groups: Sequence[ColumnGroup]) -> ColumnMatrix:
        return ColumnMatrix(self._row_count, len(self.model.design.names) + 1, groups)
