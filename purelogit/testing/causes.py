"""Finding the likely cause of a wrong result: the other problem that it solves exactly.

A small table fits many explanations by chance. So the trainer is also run on some larger tables. A
cause is reported only if it explains every wrong result on those, and at least two results in all,
with the same numbers in its message. The second may be a result that is within the tolerance.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, islice
from math import copysign, floor, isclose, sqrt, sumprod
from operator import mul

from ..core.errors import Diagnostic
from .likelihood import (
    Coefficients,
    Table,
    compute_gradient,
    compute_label_probabilities,
    compute_max_norm,
    compute_residuals,
    compute_scores,
    compute_standardized_gradient,
    find_optimum,
    flatten_coefficients,
    generate_newton_iterates,
    measure_gradient,
    measure_gradient_difference,
    standardize_gradient,
)
from .properties import EXP_OVERFLOW, MAX_EXP_ARGUMENT
from .trainer_calls import Trainer, TrainerError

UNEXPLAINED_FRACTION = 1e-3  # of the gradient, which a cause may leave
# A fitted term may leave more, as an approximate solver does: its size must agree across tables.
UNEXPLAINED_FRACTION_AFTER_FIT = 1e-2
MAX_ROUNDING_ERROR = 1e-12  # a result with a smaller gradient is exact, and confirms no cause
RATIO_TOLERANCE = 1e-3
MAX_NEWTON_STEPS = 8
SATURATED_SCORE = 37  # above it, σ rounds to 1
MAX_CLIPPING_MARGIN = 0.02

WEIGHT_MISTAKES: dict[str, Callable[[float], float]] = {
    "ignored": lambda weight: 1.0,
    "squared": lambda weight: weight**2,
    "replaced by their square roots": sqrt,
    "rounded": round,
    "rounded down": floor,
    "replaced by 1 where they are 0": lambda weight: weight or 1.0,
}


@dataclass(frozen=True)
class Outcome:
    """A trainer's result on a table, and the tests of whether it solves some other problem."""

    table: Table
    result: Coefficients
    tolerance: float

    @cached_property
    def error(self) -> float:
        """The size of the standardized gradient at the result."""
        return measure_gradient(self.table, self.result)

    @property
    def is_wrong(self) -> bool:
        """Whether there is anything to explain."""
        return self.error > self.tolerance

    @property
    def limit(self) -> float:
        """The largest standardized gradient that a cause may leave unexplained."""
        return min(self.tolerance, UNEXPLAINED_FRACTION * self.error)

    def is_optimal(self, coefficients: Coefficients) -> bool:
        """Return whether `coefficients`, a repair of the result, are the table's optimum."""
        return measure_gradient(self.table, coefficients) <= self.limit

    def is_optimal_for_weights(self, weights: list[float]) -> bool:
        """Return whether the result is the optimum when the table has these weights."""
        gradient = compute_gradient(replace(self.table, weights=weights), self.result)
        return any(weights) and self.is_negligible(gradient)

    def is_negligible(self, gradient: Coefficients, row_fraction: float = 1.0) -> bool:
        """Return whether a gradient, summed over `row_fraction` of the rows, is negligible."""
        size = compute_max_norm(standardize_gradient(self.table, gradient))
        return size <= row_fraction * self.limit

    def fit_extra_term(self, term: Coefficients) -> float | None:
        """Return the c for which the unpenalized gradient + c·`term` vanishes, if there is one."""
        gradient = compute_standardized_gradient(replace(self.table, l2=None), self.result)
        direction = standardize_gradient(self.table, term)
        squared_norm = sumprod(direction, direction)
        if squared_norm == 0.0:
            return None
        factor = -sumprod(gradient, direction) / squared_norm
        remainder = compute_max_norm(g + factor * d for g, d in zip(gradient, direction))
        return factor if remainder <= UNEXPLAINED_FRACTION_AFTER_FIT * self.error else None


def find_cause(
    trainer: Trainer, error: TrainerError, larger_tables: Sequence[Table], tolerance: float
) -> Diagnostic | None:
    """Return the likely cause of `error` that the results on `larger_tables` confirm, if any."""
    try:
        if error.result is None and (cause := _find_saturation_cause(trainer, error)):
            return cause
        if cause := _find_state_cause(trainer, larger_tables[0], tolerance):
            return cause
        outcomes = [Outcome(table, trainer.train(table), tolerance) for table in larger_tables]
    except TrainerError:
        return None

    wrong_outcomes = [outcome for outcome in outcomes if outcome.is_wrong]
    if len(wrong_outcomes) < 2 and error.result is not None:
        calls = filter(None, [(error.table, error.result), error.equivalent])
        failed_outcomes = [Outcome(table, result, tolerance) for table, result in calls]
        wrong_outcomes.append(max(failed_outcomes, key=lambda outcome: outcome.error))
    elif len(wrong_outcomes) < 2:
        return None
    inexact_outcomes = [outcome for outcome in outcomes if outcome.error > MAX_ROUNDING_ERROR]
    return _find_shared_cause(wrong_outcomes, inexact_outcomes)


def _find_shared_cause(required: list[Outcome], others: list[Outcome]) -> Diagnostic | None:
    """Return the first cause that fits all `required` outcomes, and at least two in all."""

    def collect_messages(outcome: Outcome) -> set[str]:
        return set(map(str, _generate_causes(outcome)))

    if len(required) > 1:
        messages = set.intersection(*map(collect_messages, required[1:]))
    else:
        messages = {message for outcome in others for message in collect_messages(outcome)}
    return next((cause for cause in _generate_causes(required[0]) if str(cause) in messages), None)


def _find_saturation_cause(trainer: Trainer, error: TrainerError) -> Diagnostic | None:
    """Return the cause of an exception or a NaN that only the rows with extreme scores produce."""
    table = error.table
    score_ranges = [max(row) - min(row) for row in compute_scores(table, find_optimum(table))]
    if max(score_ranges) <= SATURATED_SCORE:
        return None
    # If this raises too, the extreme rows are not the cause.
    trainer.train(table.take_rows([i for i, z in enumerate(score_ranges) if z <= SATURATED_SCORE]))
    if isinstance(error.__cause__, OverflowError) and max(score_ranges) > MAX_EXP_ARGUMENT:
        return EXP_OVERFLOW
    return Diagnostic(
        "saturation",
        "at a large score, exp overflows, or a probability of 0 or 1 reaches a log or a divisor",
    )


def _find_state_cause(trainer: Trainer, table: Table, tolerance: float) -> Diagnostic | None:
    """Return the cause that shows in consecutive calls with the same X, if any."""
    result = trainer.train(table)
    if measure_gradient_difference(table, trainer.train(table), result) > 2 * tolerance:
        return Diagnostic(
            "not_repeatable",
            "the result changes from call to call, so the trainer keeps state or is random",
        )
    # Either change alone can leave a result that depends on y as it is.
    relabeled_tables = [table.flip_labels(), replace(table, y=table.y[1:] + table.y[:1])]
    if all(trainer.train(relabeled) == result for relabeled in relabeled_tables):
        return Diagnostic(
            "labels_ignored",
            "the result does not depend on y, so no update is applied, or an old result is reused",
        )
    return None


def _generate_causes(outcome: Outcome) -> Iterator[Diagnostic]:
    """Yield every cause that fits the result, the most specific first."""
    yield from _explain_layout(outcome)
    yield from _explain_constraints(outcome)
    yield from _explain_penalty(outcome)
    yield from _explain_weights(outcome)
    yield from _explain_ignored_rows(outcome)
    yield from _explain_labels(outcome)
    yield from _explain_early_stop(outcome)
    yield from _explain_clipping(outcome)


def _explain_layout(outcome: Outcome) -> Iterator[Diagnostic]:
    """Yield the causes for which the fit is right, and is reported wrongly."""
    table, result = outcome.table, outcome.result
    if outcome.is_optimal([[-b for b in row] for row in result]):
        yield Diagnostic("wrong_sign", "the signs are reversed, as if the labels were swapped")
    if outcome.is_optimal([[row[-1], *row[:-1]] for row in result]):
        yield Diagnostic("intercept_last", "the intercept comes last, not first")

    means = [mean for mean, _ in table.moments]

    def unscale_row(row: list[float], deviations: Sequence[float]) -> list[float]:
        slopes = [slope / deviation for slope, deviation in zip(row[1:], deviations)]
        return [row[0] - sumprod(slopes, means), *slopes]

    if outcome.is_optimal([unscale_row(row, [1.0] * len(means)) for row in result]):
        yield Diagnostic("centered_intercept", "the intercept is that of centered columns")
    # The variance may divide by n or by n − 1.
    for correction in (1.0, sqrt(len(table.y) / (len(table.y) - 1))):
        deviations = [correction * deviation for _, deviation in table.moments]
        if outcome.is_optimal([unscale_row(row, deviations) for row in result]):
            yield Diagnostic(
                "standardized_coefficients", "the coefficients are those of standardized columns"
            )


def _explain_constraints(outcome: Outcome) -> Iterator[Diagnostic]:
    """Yield the causes that hold some coefficients fixed."""
    table, result = outcome.table, outcome.result
    is_fixed = [not any(column) for column in zip(*result)]
    gradient = compute_gradient(table, result)
    free_gradient = [
        [0.0 if fixed else entry for entry, fixed in zip(row, is_fixed)] for row in gradient
    ]
    if not all(is_fixed) and outcome.is_negligible(free_gradient):
        if is_fixed[0]:
            yield Diagnostic("no_intercept", "no intercept is fitted")
        if any(is_fixed[1:]):
            yield Diagnostic("column_ignored", "a column is ignored: its coefficient is exactly 0")

    if table.l2 and table.class_count > 2 and not all(map(any, result)):
        other_classes = [entries for entries, row in zip(gradient, result) if any(row)]
        if other_classes and outcome.is_negligible(other_classes):
            yield Diagnostic("baseline_class", "a baseline class is fixed at 0 despite the penalty")

    # This fits any result, so it is confirmed only if two tables reach exactly the same bound.
    if bound := compute_max_norm(flatten_coefficients(result)):
        yield Diagnostic(
            "capped_coefficients", "the coefficients are capped at {bound}", bound=bound
        )


def _explain_penalty(outcome: Outcome) -> Iterator[Diagnostic]:
    """Yield the causes for which the result is optimal under another penalty."""
    table, result = outcome.table, outcome.result
    variances = [deviation**2 for _, deviation in table.moments]

    def fit_strength(penalty_gradient: Coefficients) -> float:
        """Return the strength of a penalty that explains the result, or 0."""
        strength = outcome.fit_extra_term(penalty_gradient) or 0.0
        # Gradient descent that has barely left 0 cannot be told from an overwhelming penalty.
        return strength if 0.0 < strength < table.total_weight * min(variances) else 0.0

    ridge = fit_strength([[0.0, *slopes] for _, *slopes in result])
    ridge_with_intercept = fit_strength(result)
    standardized_ridge = fit_strength([[0.0, *map(mul, b, variances)] for _, *b in result])
    if not table.l2:
        for strength in filter(None, (ridge, ridge_with_intercept, standardized_ridge)):
            for value, loss in ((strength, "summed"), (strength / table.total_weight, "mean")):
                yield Diagnostic(
                    "unrequested_penalty",
                    "an unrequested L2 penalty of {strength} is added to the {loss} loss",
                    strength=f"{value:.2g}",
                    loss=loss,
                )
        return

    if outcome.is_negligible(compute_gradient(replace(table, l2=None), result)):
        yield Diagnostic("penalty_ignored", "l2 is ignored")
    if ridge:
        yield from _explain_penalty_strength(table, table.l2, ridge)
    if ridge_with_intercept:
        yield Diagnostic("penalized_intercept", "the intercept is penalized")
    if standardized_ridge:
        yield Diagnostic("standardized_penalty", "the penalty applies to standardized columns")
    if fit_strength([[0.0, *(copysign(1.0, b) for b in slopes)] for _, *slopes in result]):
        yield Diagnostic("l1_penalty", "the penalty is L1, not L2")


def _explain_penalty_strength(table: Table, l2: float, strength: float) -> Iterator[Diagnostic]:
    """Yield the causes of a ridge penalty that has `strength` instead of `l2`."""

    def has_strength(expected: float) -> bool:
        return isclose(strength, expected, rel_tol=RATIO_TOLERANCE)

    row_count = len(table.y)
    if table.weights and has_strength(l2 * table.total_weight):
        yield Diagnostic("normalized_weights", "the weights are normalized to a sum of 1")
    if table.weights and has_strength(l2 * table.total_weight / row_count):
        yield Diagnostic("normalized_weights", "the weights are normalized to a mean of 1")
    if has_strength(l2 * row_count):
        yield Diagnostic("mean_loss", "the loss is a mean, not a sum")
    if has_strength(l2 / row_count):
        yield Diagnostic("penalty_divided", "the penalty is divided by the number of rows")
    if has_strength(2 * l2):
        yield Diagnostic("doubled_penalty", "the penalty is l2 * sum(b**2), without the factor 1/2")
    if has_strength(1 / l2):
        yield Diagnostic("inverse_penalty", "l2 is used as an inverse strength, like C")
    yield Diagnostic(
        "penalty_scale",
        "the penalty is {ratio} times as strong as it should be",
        ratio=f"{strength / l2:.2g}",
    )


def _explain_weights(outcome: Outcome) -> Iterator[Diagnostic]:
    """Yield the causes for which the result is optimal under other weights."""
    table = outcome.table
    if table.weights:
        for mistake, transform in WEIGHT_MISTAKES.items():
            if outcome.is_optimal_for_weights(list(map(transform, table.weights))):
                yield Diagnostic("wrong_weights", "the weights are {mistake}", mistake=mistake)

    class_weight = table.total_weight / table.class_count
    pairs = zip(table.row_weights, table.y)
    if outcome.is_optimal_for_weights(
        [w * class_weight / table.class_weights[k] for w, k in pairs]
    ):
        yield Diagnostic("balanced_classes", "the classes are reweighted to equal totals")

    rows = [(*row, label) for row, label in zip(table.X, table.y)]
    last_indices = {row: i for i, row in enumerate(rows)}
    if outcome.is_optimal_for_weights(
        [float(last_indices[row] == i) for i, row in enumerate(rows)]
    ):
        yield Diagnostic("deduplicated_rows", "repeated rows are counted once")


def _explain_ignored_rows(outcome: Outcome) -> Iterator[Diagnostic]:
    """Yield the causes for which the result is optimal without some rows at one end."""
    table = outcome.table
    gradient = compute_gradient(table, outcome.result)
    residuals = compute_residuals(table, compute_scores(table, outcome.result))

    def remove_row(gradient: Coefficients, i: int) -> Coefficients:
        return [
            [entry - class_residuals[i] * column[i] for entry, column in zip(row, table.columns)]
            for row, class_residuals in zip(gradient, residuals)
        ]

    # A misclassified row must remain, or any huge coefficients that separate the rest would fit.
    misclassified = [
        i
        for i, weight in enumerate(table.row_weights)
        if any(abs(class_residuals[i]) > weight / 2 for class_residuals in residuals)
    ]
    last_rows = range(len(table.y) - 1, min(misclassified, default=len(table.y)), -1)
    first_rows = range(max(misclassified, default=0))
    for end, indices in (("last", last_rows), ("first", first_rows)):
        for count, remainder in enumerate(accumulate(indices, remove_row, initial=gradient)):
            if outcome.is_negligible(remainder, row_fraction=1 - count / len(table.y)):
                if count == 1:
                    yield Diagnostic("row_ignored", "the {end} row is ignored", end=end)
                yield Diagnostic("rows_ignored", "some of the {end} rows are ignored", end=end)


def _explain_labels(outcome: Outcome) -> Iterator[Diagnostic]:
    """Yield the causes for which the result is optimal for other labels."""
    table = outcome.table
    # Smoothing by ε replaces y by y − ε(y − 1/K), and Xᵀ(1/K − y) is the gradient at 0.
    factor = outcome.fit_extra_term(compute_gradient(table, table.build_zero_coefficients()))
    if factor is not None and -0.5 < factor < 0.0:
        yield Diagnostic(
            "smoothed_labels", "the labels are smoothed by {fraction}", fraction=f"{-factor:.2g}"
        )

    def is_optimal_against_rest(k: int) -> bool:
        binary_table = replace(table, y=[int(label == k) for label in table.y], class_count=2)
        return measure_gradient(binary_table, [outcome.result[k]]) <= outcome.limit

    if table.class_count > 2 and all(map(is_optimal_against_rest, table.modeled_classes)):
        yield Diagnostic("one_vs_rest", "each class is fitted against the rest, not by softmax")


def _explain_early_stop(outcome: Outcome) -> Iterator[Diagnostic]:
    """Yield a cause if the result is one of the first iterates of Newton's method."""
    for iterate in islice(generate_newton_iterates(outcome.table), MAX_NEWTON_STEPS):
        if measure_gradient_difference(outcome.table, iterate, outcome.result) <= outcome.limit:
            yield Diagnostic("early_stop", "Newton's method stops before it has converged")


def _explain_clipping(outcome: Outcome) -> Iterator[Diagnostic]:
    """Yield a cause if the rows that are predicted perfectly keep a small, constant residual."""
    table = outcome.table
    probabilities = compute_label_probabilities(table, outcome.result)
    saturated = [i for i, p in enumerate(probabilities) if isclose(p, 1.0)]
    if saturated:
        # Such a residual has the direction that those rows' residuals have at 0.
        term = compute_gradient(table.take_rows(saturated), table.build_zero_coefficients())
        margin = outcome.fit_extra_term(term)
        if margin is not None and 0.0 < margin < MAX_CLIPPING_MARGIN:
            yield Diagnostic("clipped", "the scores or the probabilities are clipped")
