"""The named properties of a trainer, in the order in which they run."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from random import Random
from typing import NamedTuple

from . import trainer_cases as cases
from .properties import COLUMN_COUNTS, ROW_COUNTS
from .search import Example
from .simulation import TableSpecification
from .trainer_assertions import (
    Assertion,
    Case,
    assert_inputs_unchanged,
    assert_invariant,
    assert_optimal,
    assert_precise,
    assert_stable,
)

# The shift and the factor of a concentration, a year and a price. Wider ranges would fail trainers
# that are correct but do not standardize, such as L-BFGS.
UNITS = [(0.0005, 0.0002), (2000.0, 10.0), (20000.0, 5000.0)]


class Scenario(NamedTuple):
    """A family of cases, and how many of them hypothesis draws.

    A size that is given replaces the example's. The first example is always the simplest.
    """

    build: Callable[..., Case]
    example_count: int = 3
    row_count: int | None = None
    feature_count: int | None = None
    decimal_count: int | None = None

    def build_case(self, example: Example, is_multiclass: bool, seed: str) -> Case:
        """Return the case that `example` and `seed` determine."""
        random = Random(f"{seed} {example.table_index}")
        class_count = 3 + example.extra_row_count % 2 if is_multiclass else 2
        feature_count = self.feature_count or example.feature_count
        # With fewer rows, too few of the simulated tables have overlapping classes.
        min_row_count = class_count * (3 * feature_count - 1)
        row_count = max(self.row_count or min_row_count + example.extra_row_count, min_row_count)
        decimal_count = example.decimal_count if self.decimal_count is None else self.decimal_count
        specification = TableSpecification(row_count, feature_count, class_count, decimal_count)
        return self.build(specification, random)


class Property(NamedTuple):
    """A statement, its assertion and its scenarios. It applies if a trainer takes `keywords`."""

    statement: str
    assertion: Assertion
    scenarios: list[Scenario]
    keywords: tuple[str, ...] = ()


def _define_single_table(
    build: Callable[..., Case], row_count: int, feature_count: int = 1
) -> Scenario:
    """Return the scenario of a single table of this size."""
    return Scenario(build, 1, row_count, feature_count, decimal_count=2)


PROPERTIES = {
    "optimality": Property(
        "the gradient of the log loss must vanish at the result",
        assert_optimal,
        [Scenario(cases.build_plain_case, example_count=20)],
    ),
    "unchanged_inputs": Property(
        "the trainer must not modify its arguments",
        assert_inputs_unchanged,
        [Scenario(cases.build_plain_case)],
    ),
    "repeatability": Property(
        "two calls with the same table must give the same result",
        assert_invariant,
        [Scenario(cases.build_plain_case)],
    ),
    "row_counts": Property(
        "the result must be optimal for any number of rows",
        assert_optimal,
        [_define_single_table(cases.build_influential_ends_case, count) for count in ROW_COUNTS],
    ),
    "column_counts": Property(
        "the result must be optimal for any number of columns",
        assert_optimal,
        [_define_single_table(cases.build_plain_case, 8 * count, count) for count in COLUMN_COUNTS],
    ),
    "row_order": Property(
        "reordering the rows must not change the result",
        assert_invariant,
        [
            Scenario(partial(cases.build_sorted_case, key=key), example_count=2)
            for key in (
                lambda table, i: -i,
                lambda table, i: table.y[i],
                lambda table, i: -table.y[i],
                lambda table, i: table.X[i][0],
            )
        ],
    ),
    "duplicated_rows": Property(
        "repeating every row equally often must not change the result",
        assert_invariant,
        [
            Scenario(partial(cases.build_duplicated_case, count=count), example_count=2)
            for count in (2, 5)
        ],
    ),
    "flipped_labels": Property(
        "numbering the classes in reverse must give the same probabilities",
        assert_invariant,
        [Scenario(cases.build_flipped_case)],
    ),
    "rescaled_columns": Property(
        "multiplying a column by a factor must divide its coefficient by that factor",
        assert_invariant,
        [Scenario(partial(cases.build_affine_case, factor=x)) for x in (-1.0, 0.01, 1000.0)]
        + [
            Scenario(partial(cases.build_symmetric_case, factor=x), example_count=8)
            for x in (0.01, 2000.0)
        ],
    ),
    "shifted_columns": Property(
        "adding a constant to a column must change only the intercept",
        assert_invariant,
        [Scenario(partial(cases.build_affine_case, shift=x)) for x in (10.0, -100.0)],
    ),
    "precision": Property(
        "the trainer must compute in double precision",
        assert_precise,
        [Scenario(cases.build_plain_case, example_count=8, decimal_count=0)],
    ),
    "penalty": Property(
        "the result must minimize the summed log loss + l2/2 * sum(b**2), with a free intercept",
        assert_optimal,
        [
            Scenario(partial(cases.build_penalized_case, l2=0.3), example_count=6),
            Scenario(partial(cases.build_penalized_case, l2=0.0), example_count=2),
            Scenario(partial(cases.build_penalized_case, l2=0.002), example_count=2),
            Scenario(partial(cases.build_penalized_case, l2=30.0), example_count=2, row_count=70),
        ],
        keywords=("l2",),
    ),
    "integer_weights": Property(
        "a whole weight must equal that many copies of its row",
        assert_invariant,
        [Scenario(cases.build_counted_case, example_count=5)],
        keywords=("weights",),
    ),
    "zero_weights": Property(
        "a row of weight 0 must have no effect",
        assert_invariant,
        [Scenario(cases.build_zero_weight_case, example_count=5)],
        keywords=("weights",),
    ),
    "fractional_weights": Property(
        "the gradient of the weighted log loss must vanish at the result",
        assert_optimal,
        [Scenario(partial(cases.build_weighted_case, scale=x)) for x in (1.0, 0.01, 100.0)]
        + [_define_single_table(cases.build_weighted_case, 261)],
        keywords=("weights",),
    ),
    "unchanged_weights": Property(
        "the trainer must not modify its weights",
        assert_inputs_unchanged,
        [Scenario(cases.build_weighted_case)],
        keywords=("weights",),
    ),
    "weighted_penalty": Property(
        "weights must multiply the rows' losses as they are, and leave the penalty alone",
        assert_optimal,
        [Scenario(partial(cases.build_weighted_case, l2=0.3), example_count=5)],
        keywords=("l2", "weights"),
    ),
    "discrete_columns": Property(
        "the result must be optimal for indicators and counts, whose rows repeat",
        assert_optimal,
        [
            Scenario(partial(cases.build_discrete_case, values=values), row_count=24)
            for values in ((0.0, 1.0), (0.0, 0.0, 1.0, 2.0, 5.0))
        ],
    ),
    "correlated_columns": Property(
        "the result must be optimal for correlated columns",
        assert_optimal,
        [_define_single_table(cases.build_correlated_case, 50, feature_count=3)],
    ),
    "imbalanced_classes": Property(
        "the result must be optimal if a class is rare",
        assert_optimal,
        [
            _define_single_table(
                partial(cases.build_imbalanced_case, rare_class=k, odds=odds), count
            )
            for count, odds in ((40, 0.1), (150, 0.03), (500, 0.01))
            for k in (1, 0)
        ],
    ),
    "unscaled_columns": Property(
        "the result must be optimal for columns in their own units",
        assert_optimal,
        [
            _define_single_table(
                partial(cases.build_unscaled_case, shift=shift, factor=factor), 400
            )
            for shift, factor in UNITS
        ],
    ),
    "extreme_scores": Property(
        "scores up to 2000 must cause no overflow, and no bias from clipping",
        assert_stable,
        [
            _define_single_table(partial(cases.build_outlier_case, scores=(z, -z)), 4)
            for z in (60, 300, 2000)
        ],
    ),
    "large_scores": Property(
        "the result must be optimal if some probabilities are nearly 0 or 1",
        assert_optimal,
        [
            _define_single_table(cases.build_strong_case, 80),
            # With this many ordinary rows, the outliers leave the table well conditioned.
            _define_single_table(partial(cases.build_outlier_case, scores=(45, -45)), 300),
            _define_single_table(partial(cases.build_outlier_case, scores=(-120,)), 1500),
            _define_single_table(
                partial(cases.build_outlier_case, scores=(30,), is_mislabeled=True), 700
            ),
        ],
    ),
}
