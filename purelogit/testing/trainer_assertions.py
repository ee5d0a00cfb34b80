"""What a property asserts of a trainer on one case. Each function raises TrainerError."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from math import sumprod
from typing import NamedTuple

from ..core.errors import Diagnostic
from .arrays import to_plain_value
from .likelihood import (
    Coefficients,
    Table,
    compute_gradient,
    compute_label_probabilities,
    find_optimum,
    flatten_coefficients,
    measure_gradient,
    measure_gradient_difference,
)
from .properties import format_result
from .trainer_calls import Trainer, TrainerError

__tracebackhide__ = True  # makes pytest start a traceback in the trainer

MIN_RESOLUTION = 1e-12  # far above the rounding error of double precision
# A row that the optimum predicts with the first probability must get at least the second.
CERTAIN_PROBABILITY = 0.9999
CONFIDENT_PROBABILITY = 0.9
# Of the tolerance. A solver that stops early seldom overshoots, so this limit can be stricter.
OVERSHOOT_FRACTION = 0.1


class Case(NamedTuple):
    """A table to train on. An invariance derives it from `source`.

    `convert` then maps coefficients for `source` to the equivalent ones for `table`.
    """

    table: Table
    source: Table | None = None
    convert: Callable[[Coefficients], Coefficients] = list


type Assertion = Callable[[Trainer, Case, float], None]


def assert_optimal(trainer: Trainer, case: Case, tolerance: float) -> None:
    """Assert that the standardized gradient vanishes at the trainer's result."""
    result = trainer.train(case.table)
    error = measure_gradient(case.table, result)
    if error > tolerance:
        raise TrainerError(
            f"The standardized gradient is {error:.2g}, and the tolerance is {tolerance:.2g}.",
            case.table,
            result,
        )


def assert_invariant(trainer: Trainer, case: Case, tolerance: float) -> None:
    """Assert that the results for a table and for its source are equivalent."""
    source = case.source or case.table
    source_result = trainer.train(source)
    result = trainer.train(case.table)
    difference = measure_gradient_difference(case.table, result, case.convert(source_result))
    if difference > 2 * tolerance:  # each result may be off by the tolerance
        raise TrainerError(
            f"Two equivalent calls differ by {difference:.2g} in the standardized gradient, and "
            f"the tolerance is {tolerance:.2g} for each.",
            case.table,
            result,
            equivalent=(source, source_result),
        )


def assert_inputs_unchanged(trainer: Trainer, case: Case, tolerance: float) -> None:
    """Assert that the trainer modifies none of its arguments."""
    originals = trainer.list_arguments(case.table)
    arguments = trainer.copy_arguments(case.table)
    trainer.call_with_arguments(case.table, arguments)
    for name, value in arguments.items():
        if to_plain_value(value) != originals[name]:
            cause = Diagnostic("modified_input", "it edits {name} in place, not a copy", name=name)
            raise TrainerError(
                f"After the call, {name} is {format_result(value)}.", case.table, cause=cause
            )


def assert_precise(trainer: Trainer, case: Case, tolerance: float) -> None:
    """Assert that the result is not bit for bit the same after a tiny change in the data."""
    table = case.table
    # At the default tolerance this is 1e-8, which single precision rounds away.
    resolution = max(tolerance**2, MIN_RESOLUTION)
    X = [[x * (1 + resolution) for x in row] for row in table.X]
    if trainer.train(table) == trainer.train(replace(table, X=X)):
        raise TrainerError(
            f"No digit of the result changes if X is multiplied by 1 + {resolution:.2g}.",
            table,
            cause=Diagnostic("rounding", "the data or the result are rounded, as in float32"),
        )


def assert_stable(trainer: Trainer, case: Case, tolerance: float) -> None:
    """Assert that the result predicts the extreme rows, and that its scores are not too large.

    Extreme scores need an ill-conditioned table, on which gradient descent can take millions of
    steps. So the scores may fall short of the optimum's. They may not exceed them, as they do if
    clipping leaves a residual in rows that are predicted perfectly.
    """
    table = case.table
    result = trainer.train(table)
    optimal_probabilities = compute_label_probabilities(table, find_optimum(table))
    for i, p in enumerate(compute_label_probabilities(table, result)):
        if optimal_probabilities[i] > CERTAIN_PROBABILITY and p < CONFIDENT_PROBABILITY:
            raise TrainerError(
                f"The label of X[{i}] has the probability {p:.2g}, and nearly 1 at the optimum.",
                table,
                result,
            )

    # The derivative of the mean loss with respect to a factor that multiplies every score.
    gradient = flatten_coefficients(compute_gradient(table, result))
    overshoot = sumprod(gradient, flatten_coefficients(result)) / table.total_weight
    max_overshoot = OVERSHOOT_FRACTION * tolerance
    if overshoot > max_overshoot:
        raise TrainerError(
            f"The scores are too large: the mean loss grows with their scale at the rate "
            f"{overshoot:.2g}, and the limit is {max_overshoot:.2g}.",
            table,
            result,
        )
