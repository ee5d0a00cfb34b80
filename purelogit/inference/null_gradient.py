"""The gradient of the loss at the null model, and draws from its null distribution.

The gradient is a sum over independent units: rows, strata or clusters. A draw gives each unit a
random sign. The signs are assigned in an order that only the units' contents determine, so the
draws are the same for any order of the rows, and for a row with a count as for its copies.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.design.strata", "purelogit.linalg.row_differences"]

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import ceil, hypot, sqrt, sumprod
from random import Random

from ..core.compat import EPS
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..design.problem import Problem
from ..design.strata import Strata
from ..linalg.kernels import (
    apply_weights,
    build_getter,
    compute_mean,
    divide_by_max_magnitude,
    sum_by_code,
    sum_vectors,
    take_items,
    to_array,
)
from ..linalg.row_differences import sum_squares_within_groups
from ..options import WeightKind
from ..solvers.basis import build_null_start
from ..solvers.objective import split_by_predictor
from ..solvers.solution import SolverSettings
from ..solvers.solve import build_observations, prepare_problem
from .distributions import compute_chi_squared_tail

MIN_UNIT_COUNT = 10  # fewer clusters or strata have too few sign patterns
MAX_SIGN_COUNT = 1024  # the sum of more signs differs from the sum of these only by its scale


class NullGradient:
    """The gradient of the loss of `problem` at its null model."""

    def __init__(self, problem: Problem, settings: SolverSettings) -> None:
        sample = problem.sample
        observations = build_observations(problem.X, sample, problem.scaled_weights)
        prepared = prepare_problem(observations, settings)
        _, y, weights, offset, _, groups, sources, *_ = prepared.observations
        self._problem = problem
        self._prepared = prepared
        self._X = prepared.basis.X
        # The test does not depend on these scales, and squares of extreme ones would overflow.
        self._weights = weights and divide_by_max_magnitude(weights)
        self._family = prepared.family.bind(y, groups)
        null_beta = build_null_start(prepared.basis, prepared.null_point.beta)
        etas: Iterable[Vector] = self._iter_linear_predictors(null_beta)
        if offset is not None:
            etas = (sum_vectors([eta, offset]) for eta in etas)
        self._etas = _to_arrays(etas)
        self._residuals = _to_arrays(self._family.evaluate(y, self._etas)[1])
        if not self._family.is_classifier:
            self._residuals = [divide_by_max_magnitude(self._residuals[0])]

        # A grouped family rearranges the rows, and repeats those that its weights count.
        self._sources: Sequence[int] = sources or range(len(y))
        self._units: Sequence[int] = groups or self._sources
        self._unit_column = sample.clusters or sample.strata  # None if the units are rows
        self._counts: Vector | None = None  # of the independent copies of each row's unit
        self._large_strata: Strata | None = None
        if sample.clusters is not None:
            self._units = take_items(sample.clusters.codes, self._sources)
        elif sample.frequency_weights is not None and not sample.weights_repeat_rows:
            self._counts = take_items(sample.frequency_weights, self._sources)
        elif sample.strata is not None and groups[-1] + 1 < MIN_UNIT_COUNT:
            self._units = range(len(y))
            self._unit_column = None
            self._large_strata = Strata(groups, sample.weights_repeat_rows)

    @cached_property
    def column_norms(self) -> dict[int, float]:
        """The norm of each centered feature that varies, by its index in the design.

        A row is weighted by its squared residual plus the mean of those. The first keeps one event
        in a rare level from outweighing all the other columns, and the second does so for a level
        with no events. Neither depends on the signs. Pairs are omitted, since y selected them.
        """
        basis = self._prepared.basis
        squares = sum_vectors(_to_arrays(multiply_elementwise(r, r) for r in self._residuals))
        mean_square = compute_mean(squares, self._weights)
        if not mean_square:
            return {}
        scales = self._divide_by_counts(self._weights or [1.0] * len(squares))
        weights = [s * s * (1 + square / mean_square) for s, square in zip(scales, squares)]
        square_sums = self._X.sum_column_squares(weights)
        variations = square_sums
        if self._problem.sample.strata is not None:
            groups = self._prepared.observations.groups
            variations = sum_squares_within_groups(self._X, groups, weights)
        elif basis.intercept:
            sums = self._X.sum_columns(weights)
            total_weight = sum(weights)
            variations = [q - s * (s / total_weight) for q, s in zip(square_sums, sums)]
        main_count = max(term.stop for term in self._problem.design.terms if not term.is_pair)
        return {
            j: sqrt(variation)
            for j, variation, square_sum in zip(basis.kept_columns, variations, square_sums)
            if j < main_count and j not in basis.intercept and variation > sqrt(EPS) * square_sum
        }

    def compute_statistic(self, multipliers: Vector | None = None) -> float:
        """Return √Σ zⱼ⁴ over `column_norms`, with the residuals times any `multipliers`."""
        residuals: Iterable[Vector] = self._residuals
        if multipliers is not None:
            residuals = (self._center(multiply_elementwise(r, multipliers)) for r in residuals)
        gradients = [self._X.rmatvec(apply_weights(r, self._weights)) for r in residuals]
        magnitudes = dict(zip(self._prepared.basis.kept_columns, map(hypot, *gradients)))
        return hypot(*((magnitudes[j] / norm) ** 2 for j, norm in self.column_norms.items()))

    def iter_null_statistics(self) -> Iterator[float]:
        """Yield `compute_statistic` without end, each time with new random signs."""
        generator = Random(0)
        unit_codes, copy_counts = self._list_distinct_units(generator)
        select_rows = build_getter(take_items(unit_codes, self._sources))
        # Residuals around a fitted intercept have (n − 1)/n of the variance, for n units.
        unit_count = sum(copy_counts)
        has_correction = self._prepared.basis.intercept and unit_count > 1
        correction = unit_count / (unit_count - 1) if has_correction else 1.0
        # A unit's multiplier is the mean of the signs of its copies, with one random bit for each.
        bit_counts = [min(ceil(count), MAX_SIGN_COUNT) for count in copy_counts]
        scales = [sqrt(correction / n / count) for n, count in zip(bit_counts, copy_counts)]
        while True:
            sign_sums = [2 * generator.getrandbits(n).bit_count() - n for n in bit_counts]
            multipliers = multiply_elementwise(sign_sums, scales)
            yield self.compute_statistic(select_rows(multipliers))

    def _list_distinct_units(self, generator: Random) -> tuple[Sequence[int], Vector]:
        """Return the code of each observation's unit, and the number of copies of each unit."""
        sample = self._problem.sample
        if self._unit_column is not None:
            codes = self._unit_column.codes
            copy_counts = [1.0] * len(self._unit_column.levels)
            for row, count in zip(self._sources, self._counts or ()):
                copy_counts[codes[row]] = count
            return codes, copy_counts

        keys = self._compute_row_keys(generator)
        code_by_key = {key: code for code, key in enumerate(sorted(set(keys)))}
        codes = [code_by_key[key] for key in keys]
        counts = sample.frequency_weights or [1.0] * len(codes)
        return codes, sum_by_code(codes, counts, len(code_by_key))

    def _compute_row_keys(self, generator: Random) -> list[tuple[float | str, ...]]:
        """Return a key for each observation, which only its copies share."""
        X, sample = self._problem.X, self._problem.sample
        direction = [0.0] * X.column_count
        for j, norm in self.column_norms.items():
            direction[j] = generator.uniform(1, 2) / norm
        # Labels, unlike their indices, do not depend on which class is positive.
        labels = self._problem.target.labels
        fields = [
            X.matvec(direction),
            take_items(labels, sample.class_indices) if labels else sample.y,
            sample.offset,
            sample.row_weights if sample.weight_kind == WeightKind.SAMPLING else None,
            None if sample.strata is None else sample.strata.codes,
        ]
        return list(zip(*filter(None, fields)))

    def test_direction(self, coefficient_rows: Sequence[Vector]) -> float:
        """Return a conservative p-value for the component of the gradient along the coefficients.

        In no direction does z² exceed the classical score statistic, which is χ² with one degree
        of freedom for each coefficient. So it does not matter that the target chose the direction.
        """
        basis = self._prepared.basis
        beta = [
            0.0 if j in basis.intercept else row[j]
            for row in coefficient_rows
            for j in basis.kept_columns
        ]
        scores = _to_arrays(map(self._center, self._iter_linear_predictors(beta)))
        if len(scores) == 1:
            scores = [divide_by_max_magnitude(scores[0])]
        products = sum_vectors(_to_arrays(map(multiply_elementwise, scores, self._residuals)))
        components = apply_weights(products, self._weights)
        unit_sums = sum_by_code(
            self._units, self._divide_by_counts(components), max(self._units) + 1
        )
        # The units' own variance is too small for a level with no events, and the model's for
        # correlated rows.
        variance = max(sumprod(unit_sums, unit_sums), self._compute_model_variance(scores))
        if not variance:
            return 1.0
        free_score_count = max(1, self._prepared.settings.class_count - 1)
        feature_count = len(basis.kept_columns) - len(basis.intercept)
        df = feature_count * min(len(scores), free_score_count)
        return compute_chi_squared_tail(sum(components) ** 2 / variance, df)

    def _compute_model_variance(self, scores: Sequence[Vector]) -> float:
        """Return the variance of the gradient along `scores` if the null model is correct."""
        weighted_scores = _to_arrays(
            self._divide_by_counts(apply_weights(s, self._weights)) for s in scores
        )
        curvature = self._family.compute_curvature(self._etas)
        products = self._family.multiply_hessian(self._etas, curvature, weighted_scores)
        variance = sum(map(sumprod, weighted_scores, products))
        if self._family.is_classifier:
            return variance
        (residuals,) = self._residuals
        return variance * compute_mean(multiply_elementwise(residuals, residuals), self._weights)

    def _iter_linear_predictors(self, beta: Vector) -> Iterator[Vector]:
        return map(self._X.matvec, split_by_predictor(beta, self._X.column_count))

    def _divide_by_counts(self, values: Vector) -> Vector:
        """Return `values` over the square roots of the counts, as the SD of a mean of copies is."""
        if self._counts is None:
            return values
        return [value / sqrt(count) for value, count in zip(values, self._counts)]

    def _center(self, values: Vector) -> Vector:
        """Return `values` less the part that the intercepts of the null model absorb."""
        if self._large_strata is not None:
            return self._large_strata.subtract_means(values, self._weights)
        if not self._prepared.basis.intercept:
            return values
        mean = compute_mean(values, self._weights)
        return [value - mean for value in values]


def _to_arrays(vectors: Iterable[Vector]) -> list[Vector]:
    """Return `vectors` in a quarter of the memory, which matters if there are many classes."""
    return list(map(to_array, vectors))
