"""Selecting the strength of a penalty by cross-validation.

The strengths form a geometric grid. Index 0 is an initial guess, and a higher index is a weaker
penalty. Each fold follows its own regularization path from index 0, in both directions, until its
held-out loss stops falling. The choice uses the total loss, at the indices that every fold has
computed. Where that total is still falling, the folds that stopped first are extended.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from math import sqrt
from statistics import median_high, median_low
from typing import NamedTuple

from ..core.errors import DataError, Option
from ..design.problem import Problem, build_training_problem, encode_held_out_rows
from ..linalg.kernels import take_items
from ..options import FitOptions
from ..parallel import SERIAL, Workers
from ..solvers.penalized import RegularizationPath, compute_standard_deviations
from ..solvers.solution import PreparedProblem
from ..solvers.solve import (
    build_held_out_loss,
    build_observations,
    build_settings,
    check_column_magnitudes,
    prepare_problem,
)
from .folds import Folds, Split, assign_folds
from .rare_classes import merge_rare_classes

TUNING_FOLD_COUNT = 5
RIDGE_GRID_RATIO = 3.0
LASSO_GRID_RATIO = 2.0
MAX_GRID_POINTS = 30
GRID_SUBDIVISIONS = 8  # a finer interpolation would follow the noise of the approximate fits
LOSS_TOLERANCE = 2e-4  # a relative change in the loss that is too small to choose by
# A rise of this many rows' loss is unlikely to reverse at the next index.
EARLY_STOPPING_ROW_COUNT = 4.0
# The number of grid points without improvement after which a fold stops. A small fold's loss is
# noisy and its fits are cheap, so it continues for longer.
PLATEAU_LENGTH = 2
SMALL_FOLD_PLATEAU_LENGTH = 4
MAX_SMALL_FOLD_ROWS = 50
PROGRESS_LABEL = "choosing the penalty: fold"

# One fold's held-out loss at each of a range of grid indices.
type LossCurve = dict[int, float]


class _PenaltyGrid(NamedTuple):
    """The strengths at index 0, and the ratio between consecutive indices (1 if not tuned)."""

    l1: float
    l2: float
    l1_ratio: float
    l2_ratio: float

    def compute_strengths(self, index: float) -> tuple[float, float]:
        """Return l1 and l2 at `index`, which may be fractional."""
        return self.l1 / self.l1_ratio**index, self.l2 / self.l2_ratio**index


class _Extension(NamedTuple):
    """The grid indices that a fold must still compute, in order of distance from its curve."""

    fold: int
    indices: list[int]


class _Tuner(NamedTuple):
    """What the fits of every fold share. It is picklable, so they can run in other processes."""

    problem: Problem
    options: FitOptions
    folds: Folds
    grid: _PenaltyGrid
    workers: Workers

    def compute_curve(self, fold: int) -> LossCurve:
        """Return the losses of `fold`, or none if its training set is empty or lacks a class."""
        split = self.folds.split(fold)
        problem = self.problem
        training_classes = set(take_items(problem.sample.y, split.training.indices))
        if not training_classes or len(training_classes) < len(problem.target.labels):
            return {}
        compute_loss, has_sampled_hessian = self._prepare_fold(split)
        held_out_count = problem.sample.total_count / self.folds.fold_count
        curve = {0: compute_loss(0)}
        for direction in (1, -1):
            index = 0
            while not _should_stop(curve, direction, held_out_count):
                index += direction
                curve[index] = compute_loss(index)
            # The total often needs one weaker penalty than a fold does. With a sampled Hessian,
            # that fit costs far less now than in an extension, which repeats the setup.
            if direction > 0 and has_sampled_hessian:
                curve[index + 1] = compute_loss(index + 1)
        return curve

    def extend_curve(self, extension: _Extension) -> LossCurve:
        """Return a fold's held-out losses at the indices of `extension`."""
        compute_loss, _ = self._prepare_fold(self.folds.split(extension.fold))
        return {index: compute_loss(index) for index in extension.indices}

    def _prepare_fold(self, split: Split) -> tuple[Callable[[int], float], bool]:
        """Return the held-out loss as a function of the grid index, and `has_sampled_hessian`."""
        problem = self.problem
        training = build_training_problem(problem, *split.training, self.options, validate=False)
        prepared = _prepare_for_solver(training, self.options, self.workers)
        path = RegularizationPath(prepared)
        # A level that the training set lacks has no column, so its rows are scored without it.
        X, sample, _ = encode_held_out_rows(problem, *split.held_out, training.design)
        held_out_loss = build_held_out_loss(prepared, build_observations(X, sample, sample.weights))
        # The loss is a sum, so the same shrinkage on fewer rows needs a weaker penalty.
        training_fraction = training.sample.total_weight / problem.sample.total_weight
        decrement_tolerance = LOSS_TOLERANCE * prepared.null_point.loss

        def compute_loss(index: int) -> float:
            l1, l2 = self.grid.compute_strengths(index)
            coefficients = path.compute_coefficients(
                l1 * training_fraction, l2 * training_fraction, decrement_tolerance
            )
            return held_out_loss.evaluate(coefficients).loss

        return compute_loss, path.has_sampled_hessian


def select_penalty(
    problem: Problem, options: FitOptions, workers: Workers = SERIAL
) -> tuple[float, float]:
    """Return the l1 and l2 of minimum held-out loss. One that the options fix is unchanged."""
    grid = _build_grid(problem, options, workers)
    folds = assign_folds(problem, TUNING_FOLD_COUNT, options.seed)
    tuner = _Tuner(merge_rare_classes(problem, folds), options, folds, grid, workers)
    results = workers.map_fits(tuner.compute_curve, range(folds.fold_count), PROGRESS_LABEL)
    curves = {fold: curve for fold, curve in enumerate(results) if curve}
    if not curves:
        raise DataError(
            "too_few_rows_to_tune",
            "there are too few {units} to choose a penalty: give {penalty} a number",
            units="rows of each class" if problem.sample.strata is None else "informative strata",
            penalty=Option("l1" if options.l1_strength is None else "l2"),
        )

    while required := _find_required_indices(curves.values(), problem.sample.total_count):
        extensions = [
            _Extension(fold, indices)
            for fold, curve in curves.items()
            if (indices := [index for index in required if index not in curve])
        ]
        results = workers.map_fits(tuner.extend_curve, extensions, PROGRESS_LABEL)
        for (fold, _), losses in zip(extensions, results):
            curves[fold] |= losses
    return grid.compute_strengths(find_best_index(curves.values()))


def find_best_index(curves: Collection[LossCurve]) -> float:
    """Return the grid index of minimum total loss, refined by a parabola through its neighbors.

    >>> find_best_index([{0: 4.0, 1: 1.0, 2: 2.0}])
    1.25
    """
    totals = _sum_curves(curves)
    best = min(totals, key=totals.__getitem__)
    if best - 1 not in totals or best + 1 not in totals:
        return best
    before, minimum, after = totals[best - 1], totals[best], totals[best + 1]
    offset = (before - after) / (2 * (before - minimum + after - minimum))
    return best + round(offset * GRID_SUBDIVISIONS) / GRID_SUBDIVISIONS


def _sum_curves(curves: Collection[LossCurve]) -> LossCurve:
    """Return the total loss at each index that all the `curves` have, in increasing order."""
    indices = range(max(map(min, curves)), min(map(max, curves)) + 1)
    return {index: sum(curve[index] for curve in curves) for index in indices}


def _find_required_indices(curves: Collection[LossCurve], observation_count: float) -> list[int]:
    """Return the next indices at each end of the total loss that may not have passed its minimum.

    They reach as far as most folds went on their own, because each extension repeats the setup.
    """
    totals = _sum_curves(curves)
    indices: list[int] = []
    if not _should_stop(totals, 1, observation_count):
        first = max(totals) + 1
        indices += range(first, max(first, median_high(map(max, curves))) + 1)
    if not _should_stop(totals, -1, observation_count):
        first = min(totals) - 1
        indices += range(first, min(first, median_low(map(min, curves))) - 1, -1)
    return indices


def _prepare_for_solver(problem: Problem, options: FitOptions, workers: Workers) -> PreparedProblem:
    observations = build_observations(problem.X, problem.sample, problem.scaled_weights)
    return prepare_problem(observations, build_settings(problem, options), workers)


def _build_grid(problem: Problem, options: FitOptions, workers: Workers) -> _PenaltyGrid:
    """Return a grid whose index 0 suits the columns' variances and the scale of the weights."""
    prepared = _prepare_for_solver(problem, options, workers)
    check_column_magnitudes(prepared)
    observations = prepared.source
    column_count = observations.X.column_count
    null_loss = prepared.null_point.loss

    if options.should_standardize:
        standard_deviations = [1.0] * column_count
    else:
        standard_deviations = compute_standard_deviations(prepared)
    if problem.design.has_intercept:
        standard_deviations = standard_deviations[1:]
    total_variance = sum(sd * sd for sd in standard_deviations) or 1.0

    # Start from the ridge of a prior under which η has variance 1.
    initial_l2 = total_variance * observations.total_weight / problem.sample.total_count
    if options.l1_strength is not None:
        return _PenaltyGrid(options.l1_strength, initial_l2, 1.0, RIDGE_GRID_RATIO)

    # Start from the lasso that the gradient of a column of pure noise just exceeds.
    initial_l1 = sqrt(initial_l2 * null_loss / (2 * column_count)) or 1.0
    if options.l2_strength is not None:
        return _PenaltyGrid(initial_l1, options.l2_strength, LASSO_GRID_RATIO, 1.0)

    # Both are tuned together. In a linear model l1 has the units of y, and l2 has none.
    y_scale = 1.0
    if not problem.target.labels:
        y_scale = sqrt(2 * null_loss / observations.total_weight) or 1.0
    return _PenaltyGrid(initial_l1, initial_l1 / y_scale, LASSO_GRID_RATIO, LASSO_GRID_RATIO)


def _should_stop(curve: LossCurve, direction: int, held_out_count: float) -> bool:
    """Return whether the loss at that end of the curve has risen decisively, or has leveled off."""
    losses = [curve[index] for index in sorted(curve, reverse=direction < 0)]
    if len(losses) > MAX_GRID_POINTS:
        return True
    if losses[-1] > min(losses) * (1.0 + EARLY_STOPPING_ROW_COUNT / held_out_count):
        return True
    window = SMALL_FOLD_PLATEAU_LENGTH if held_out_count <= MAX_SMALL_FOLD_ROWS else PLATEAU_LENGTH
    if len(losses) <= window:
        return False
    return min(losses[-window:]) >= min(losses[:-window]) - LOSS_TOLERANCE * curve[0]
