"""The numbers of a publication table: counts, events, and crude and adjusted effects by level.

An adjusted effect is that of the full model. A crude effect comes from a fit of only the terms
that use no other column. Effects are on the scale of the linear predictor. An intercept or a
threshold is not an effect, and has no row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from math import isnan, sumprod
from typing import NamedTuple

from ..core.errors import DataError, Option
from ..core.factors import CategoricalFactor
from ..core.model import Model
from ..core.splines import NaturalSplineFactor
from ..core.terms import Term
from ..core.type_aliases import Vector
from ..design.problem import Problem, restrict_problem
from ..design.response import Sample
from ..linalg.kernels import apply_weights, sum_by_code
from ..options import FitOptions
from .contrasts import check_not_imputed, compute_contrast
from .covariance import WaldTest

SPLINE_PERCENTILES = (5, 25, 50, 75, 95)


class EffectStatus(Enum):
    """Whether an effect has an estimate, and if not, why."""

    ESTIMATED = auto()
    REFERENCE = auto()
    DROPPED = auto()


class Effect(NamedTuple):
    """An estimate with its 95% interval. The numbers are absent unless `status` is ESTIMATED.

    An effect that depends on a separated term has no estimate, and lacks one limit or both.
    """

    status: EffectStatus
    estimate: float | None = None
    conf_low: float | None = None
    conf_high: float | None = None
    p_value: float | None = None
    is_separated: bool = False


@dataclass(frozen=True)
class EffectRow:
    """One level of one term. `class_label` is None unless the model is multinomial.

    `count` is the number of observations, or None for a point on a spline. `outcome` is their
    number of events, or the mean of a linear model's target, and None where that is undefined.
    An ordinal model has `class_counts` instead: their number in each class.
    """

    class_label: str | None
    term: str
    level: str
    count: float | None
    outcome: float | None
    crude: Effect
    adjusted: Effect
    class_counts: list[float] | None = None


class EffectTable(NamedTuple):
    """The rows, by class and then by term."""

    rows: list[EffectRow]
    has_interactions: bool


class _Level(NamedTuple):
    """What one row of the table describes.

    `membership` is 1 for each observation in the level and otherwise 0, or None for a point on a
    spline. `contrast` has a multiplier for each column of X, and is empty for a reference.
    """

    name: str
    membership: Vector | None
    contrast: dict[int, float]


def build_effect_table(
    problem: Problem, model: Model, options: FitOptions, refit: Callable[[Problem], Model]
) -> EffectTable:
    """Return the table of `model`, which is the fit of `problem`. `refit` fits each crude model."""
    check_not_imputed(model)
    if model.std_errors is None or not model.design.has_intercept:
        raise DataError(
            "effect_table_unavailable",
            "{table} needs a fit with an intercept and with standard errors",
            Option("table"),
        )

    @cache
    def fit_crude_model(columns: frozenset[str]) -> Model | None:
        """Return the fit of only `columns`, or None if they are constant within each stratum."""
        try:
            return refit(restrict_problem(problem, columns, options))
        except DataError as error:
            if error.diagnostic.code != "all_columns_zero":
                raise
            return None

    terms = [term for term in problem.design.terms if term.factors]
    rows = []
    for class_label, prefix, outcomes in _iter_outcomes(problem.sample, model):
        for term in terms:
            crude_model = fit_crude_model(frozenset(factor.column for factor in term.factors))
            for level in _iter_levels(problem, term):
                count, outcome, class_counts = _summarize_level(level, problem, outcomes)
                multipliers = {
                    prefix + problem.design.names[j]: multiplier
                    for j, multiplier in level.contrast.items()
                    if multiplier != 0.0
                }
                row = EffectRow(
                    class_label,
                    term.label,
                    level.name,
                    count,
                    outcome,
                    crude=_estimate_effect(crude_model, multipliers),
                    adjusted=_estimate_effect(model, multipliers),
                    class_counts=class_counts,
                )
                rows.append(row)
    return EffectTable(rows, has_interactions=any(len(term.factors) > 1 for term in terms))


def _iter_outcomes(sample: Sample, model: Model) -> Iterator[tuple[str | None, str, Vector]]:
    """Yield the class label, coefficient prefix and outcomes of each block of the table."""
    if model.kind != "multinomial":
        yield None, "", sample.y
        return
    for k in range(1, len(model.labels)):
        yield model.labels[k], model.class_prefixes[k], [float(y == k) for y in sample.y]


def _summarize_level(
    level: _Level, problem: Problem, outcomes: Vector
) -> tuple[float | None, float | None, list[float] | None]:
    """Return the `count`, the `outcome` and the `class_counts` of the level's row."""
    if level.membership is None:
        return None, None, None
    labels = problem.target.labels
    counts = apply_weights(level.membership, problem.sample.frequency_weights)
    count = sum(counts)
    if problem.target.kind == "ordinal":
        return count, None, sum_by_code(problem.sample.class_indices, counts, len(labels))
    total = sumprod(counts, outcomes)
    if labels:
        return count, total, None
    return count, total / count if count else None, None


def _iter_levels(problem: Problem, term: Term) -> Iterator[_Level]:
    """Yield the term's reference level, if it has one, and then a level for each of its columns."""
    X = problem.X
    factor = term.factors[0]
    is_interaction = len(term.factors) > 1
    if isinstance(factor, NaturalSplineFactor) and not is_interaction:
        yield from _iter_spline_points(factor, term.start, problem.numeric_values[factor.column])
        return
    if isinstance(factor, CategoricalFactor) and factor.baseline is not None and not is_interaction:
        term_mask = [float(term.start <= j < term.stop) for j in range(X.column_count)]
        yield _Level(factor.baseline, [1.0 - x for x in X.matvec(term_mask)], {})

    for j, name in enumerate(term.build_names(), term.start):
        column = X.get_column(j)
        is_indicator = set(column) <= {0.0, 1.0}
        membership = column if is_indicator else [1.0] * X.row_count
        # A column of a single factor is named `label[level]`, or just `label`.
        level_name = name if is_interaction else name[len(term.label) + 1 : -1]
        if level_name:
            yield _Level(level_name, membership, {j: 1.0})
        elif is_indicator:
            yield _Level("0", [1.0 - x for x in column], {})
            yield _Level("1", membership, {j: 1.0})
        else:
            yield _Level("per unit", membership, {j: 1.0})


def _iter_spline_points(
    factor: NaturalSplineFactor, start: int, values: Vector
) -> Iterator[_Level]:
    """Yield percentiles compared with the median, since a spline's coefficients mean little."""
    xs = sorted(x for x in values if not isnan(x))
    median_entries = factor.encode_number(xs[len(xs) // 2])
    for x in sorted({xs[len(xs) * percentile // 100] for percentile in SPLINE_PERCENTILES}):
        contrast = {
            start + j: value - median_value
            for (j, value), (_, median_value) in zip(factor.encode_number(x), median_entries)
        }
        yield _Level(f"at {x:.10g}", None, contrast)


def _estimate_effect(model: Model | None, multipliers: dict[str, float]) -> Effect:
    """Return the effect that is Σ multiplier·coefficient in `model`."""
    if not multipliers:
        return Effect(EffectStatus.REFERENCE)
    if (
        model is None
        or model.std_errors is None
        or not multipliers.keys() <= model.std_errors.keys()
    ):
        return Effect(EffectStatus.DROPPED)

    if list(multipliers.values()) == [1.0]:
        # Use a single coefficient's own interval, which may come from the profile likelihood.
        assert model.conf_low and model.conf_high and model.p_values
        [name] = multipliers
        limits = (model.conf_low[name], model.conf_high[name])
        test = WaldTest(
            model.coefficients[name], model.std_errors[name], *limits, model.p_values[name]
        )
    else:
        test = compute_contrast(model, multipliers)
    is_estimable = test.std_error is not None
    has_firth_estimate = model.method == "firth" and any(
        name in model.separated for name in multipliers
    )
    return Effect(
        EffectStatus.ESTIMATED,
        test.estimate if is_estimable else None,
        test.conf_low,
        test.conf_high,
        test.p_value,
        is_separated=has_firth_estimate or not is_estimable,
    )
