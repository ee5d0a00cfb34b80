"""Inference from a model's stored covariance: contrasts, and the intervals of predictions.

These need no training data, so they also work on a model that was loaded from a file.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import repeat
from math import hypot, log, sqrt, sumprod
from typing import NamedTuple

from ..core.centering import build_uncentering
from ..core.conversion import to_finite_float
from ..core.errors import DataError, Option
from ..core.factors import CategoricalFactor
from ..core.model import Model
from ..core.scoring import MAX_COVARIANCE_COEFFICIENTS, compute_class_probabilities
from ..core.special import log_sigmoid, sigmoid, softmax
from ..core.type_aliases import Record, SparseVector, Vector
from ..core.vectors import combine_columns
from ..diagnostics import format_list
from ..linalg.kernels import build_getter
from .covariance import MAX_STORED_COEFFICIENTS, WaldTest, compute_wald_test
from .distributions import compute_critical_value
from .estimability import NullSpace, is_estimable_contrast
from .parameter_vectors import list_parameter_names, recenter_parameters

MAX_LISTED_TERMS = 30
MIN_DENSE_FRACTION = 0.5  # with this many nonzeros, multiplying zeros is faster than skipping them


class _LogOdds(NamedTuple):
    """A class's one-vs-rest log odds, and their derivatives in the scores and in the thresholds."""

    value: float
    score_gradient: Vector
    threshold_gradient: SparseVector = ()


class StandardErrors:
    """The standard errors of linear combinations of a model's parameter vector.

    The constructor raises DataError if the model allows no inference.
    """

    def __init__(self, model: Model) -> None:
        # `sumprod` is twice as fast on lists as on the arrays of a loaded model.
        self._covariance_factor = list(map(list, _get_covariance_factor(model)))
        self._parameter_count = len(list_parameter_names(model))
        self._null_space = NullSpace(model)

    def compute(self, entries: SparseVector) -> float | None:
        """Return that of Σ value·βⱼ over each (j, value) of `entries`, or None if not estimable."""
        if not self._null_space.is_estimable(entries):
            return None
        vectors: Iterable[Vector] = self._covariance_factor
        if len(entries) < MIN_DENSE_FRACTION * self._parameter_count:
            vectors = map(build_getter([j for j, _ in entries]), vectors)
            values = [value for _, value in entries]
        else:
            values = [0.0] * self._parameter_count
            for j, value in entries:
                values[j] += value
        return hypot(*map(sumprod, vectors, repeat(values)))


def compute_covariance_matrix(model: Model) -> dict[str, dict[str, float | None]]:
    """Return the covariance of each pair of coefficients, or None unless both are estimable."""
    rows = _compute_factor_rows(model)
    undetermined = {term for direction in model.parameters.null_space for term in direction}
    return {
        a: {
            b: None if a in undetermined or b in undetermined else sumprod(rows[a], rows[b])
            for b in model.terms
        }
        for a in model.terms
    }


def compute_contrast(model: Model, multipliers: Mapping[str, float]) -> WaldTest:
    """Return the Wald test of Σ multiplier·coefficient, over the terms in `multipliers`.

    A baseline counts as a coefficient of 0, so any two levels can be compared.
    """
    if not hasattr(multipliers, "items") or not multipliers:
        raise DataError(
            "invalid_contrast",
            "a contrast is a dict from term to multiplier, such as {example}",
            example={"a[2]": 1, "a[3]": -1},
        )
    rows = _compute_factor_rows(model)
    estimate = 0.0
    contrast = {}
    projections = [0.0] * len(_get_covariance_factor(model))
    for term, value in multipliers.items():
        multiplier = to_finite_float(value, f"the multiplier of {term}")
        if term in model.coefficients:
            contrast[term] = multiplier
            estimate += multiplier * model.coefficients[term]
            projections = combine_columns([projections, rows[term]], [1.0, multiplier])
        elif term not in _list_baseline_terms(model):
            raise _make_unknown_term_error(model, term)
    if not is_estimable_contrast(model, contrast):
        return WaldTest(estimate)
    std_error = sqrt(sumprod(projections, projections))
    df = model.parameters.df
    return compute_wald_test(estimate, std_error, df, compute_critical_value(df))


def make_interval_predictor(model: Model) -> Callable[[Record], tuple[float, float] | None]:
    """Return a function from a record to the 95% Wald interval of its prediction.

    For a linear model it is the interval of the mean, and for a conditional one that of the score.
    Otherwise it is that of the log odds, converted to probabilities: of the second of two classes,
    or of the most probable of three or more. It is None if it depends on a separated term.
    """
    standard_errors = StandardErrors(model)
    critical_value = compute_critical_value(model.parameters.df)
    column_count = len(model.design.names)
    thresholds = model.parameters.thresholds

    def predict_interval(record: Record) -> tuple[float, float] | None:
        scores = model.scores(record)
        if thresholds:
            log_odds = _compute_ordinal_log_odds(scores[0], thresholds)
        else:
            log_odds = _compute_top_class_log_odds(scores)
        x = model.scorer.encode_row(record)[:column_count]  # without the offset
        gradient = [
            (k * column_count + j, derivative * value)
            for k, derivative in enumerate(log_odds.score_gradient)
            for j, value in enumerate(x)
            if value
        ]
        gradient += [(column_count + k, value) for k, value in log_odds.threshold_gradient]
        std_error = standard_errors.compute(gradient)
        if std_error is None:
            return None
        margin = critical_value * std_error
        low = log_odds.value - margin
        high = log_odds.value + margin
        return (sigmoid(low), sigmoid(high)) if model.has_probabilities else (low, high)

    return predict_interval


def check_not_imputed(model: Model) -> None:
    """Raise DataError if `model` was fitted to imputed values, which invalidate all inference."""
    if model.imputed:
        raise DataError(
            "imputed_model",
            "values of {columns} were imputed, so this model is for prediction, and has no "
            "standard errors, tests or intervals. For those, refit it without {impute}",
            Option("impute", True),
            columns=format_list(model.imputed),
        )


def _compute_top_class_log_odds(scores: list[float]) -> _LogOdds:
    """Return the log odds of the class with the highest score, or a single score as it is."""
    if len(scores) == 1:
        return _LogOdds(scores[0], [1.0])
    k = scores.index(max(scores))
    other_scores = scores[:k] + scores[k + 1 :]
    other_probabilities = softmax(other_scores)
    log_odds = scores[k] - max(other_scores) + log(max(other_probabilities))
    gradient = [-probability for probability in other_probabilities]
    gradient.insert(k, 1.0)
    return _LogOdds(log_odds, gradient)


def _compute_ordinal_log_odds(score: float, thresholds: Sequence[float]) -> _LogOdds:
    """Return the log odds of the most probable class, or of the second of two."""
    probabilities = compute_class_probabilities([score], thresholds)
    p = max(probabilities)
    k = probabilities.index(p) if len(thresholds) > 1 else 1
    if k == 0:
        return _LogOdds(thresholds[0] - score, [-1.0], [(0, 1.0)])
    if k == len(thresholds):
        return _LogOdds(score - thresholds[-1], [1.0], [(k - 1, -1.0)])

    # Here p = σ(a) − σ(b). Summing 1 − p = σ(−a) + σ(b) in logarithms avoids underflow.
    a = score - thresholds[k - 1]
    b = score - thresholds[k]
    log_tails = [log_sigmoid(-a), log_sigmoid(b)]
    lower_fraction, upper_fraction = softmax(log_tails)
    log_complement = max(log_tails) - log(max(lower_fraction, upper_fraction))
    a_derivative = sigmoid(a) * lower_fraction / p
    b_derivative = -sigmoid(-b) * upper_fraction / p
    threshold_gradient = [(k - 1, -a_derivative), (k, -b_derivative)]
    return _LogOdds(log(p) - log_complement, [a_derivative + b_derivative], threshold_gradient)


def _get_covariance_factor(model: Model) -> Sequence[Vector]:
    """Return the model's covariance factor, or raise DataError if inference is unavailable."""
    if model.l1 or model.l2:
        raise DataError(
            "penalized_model",
            "a penalized estimate is biased, so it has no standard errors or intervals",
        )
    check_not_imputed(model)
    if model.parameters.covariance_factor is None:
        raise DataError(
            "missing_covariance",
            "this model has no covariance: refit it, and save it without {compact}. A saved file "
            "(format 2 or later) keeps one for up to {max_saved} coefficients, and a fit for up "
            "to {max_stored}. A streaming or exact fit has none",
            Option("compact", True),
            max_saved=MAX_COVARIANCE_COEFFICIENTS,
            max_stored=MAX_STORED_COEFFICIENTS,
        )
    return model.parameters.covariance_factor


def _compute_factor_rows(model: Model) -> dict[str, Vector]:
    """Return each coefficient's entries in the covariance factor, for uncentered columns."""
    uncentering = build_uncentering(model.design)
    vectors = [
        recenter_parameters(uncentering, vector, model.kind)
        for vector in _get_covariance_factor(model)
    ]
    return dict(zip(list_parameter_names(model), zip(*vectors)))


def _list_baseline_terms(model: Model) -> set[str]:
    """Return the names of the coefficients that are 0 by definition: baseline levels and class."""
    baseline_levels = [
        f"{factor.column}[{factor.baseline}]"
        for factor in model.design.factors
        if isinstance(factor, CategoricalFactor) and factor.baseline is not None
    ]
    terms = {prefix + name for prefix in model.class_prefixes for name in baseline_levels}
    if model.kind != "multinomial":
        return terms
    kept_names = set(model.design.names) - set(model.dropped)
    return terms | {model.class_prefixes[0] + name for name in kept_names}


def _make_unknown_term_error(model: Model, term: str) -> DataError:
    terms = format_list(model.terms, MAX_LISTED_TERMS)
    if term in model.dropped:
        return DataError(
            "dropped_term", "{term} was dropped. The terms are {terms}", term=term, terms=terms
        )
    return DataError(
        "unknown_term",
        "{term} is not a term of the model. The terms are {terms}",
        term=term,
        terms=terms,
    )
