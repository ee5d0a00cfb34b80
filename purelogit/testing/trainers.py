"""The conformance suite for trainers of binary and softmax regression."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import batched, islice

from ..core.errors import DataError, Diagnostic
from .arrays import UserFunction
from .causes import find_cause
from .likelihood import Coefficients, Table, find_optimum
from .properties import (
    Check,
    Names,
    PropertyError,
    build_property_error,
    check_tolerance,
    select_names,
)
from .search import Example, find_failure
from .simulation import is_well_conditioned
from .trainer_assertions import Case, assert_optimal
from .trainer_calls import Trainer, TrainerError
from .trainer_cases import build_plain_case
from .trainer_properties import PROPERTIES, Scenario

__tracebackhide__ = True  # makes pytest report the caller's line

DEFAULT_TOLERANCE = 1e-4
# A failing table is searched for a block of rows that fails too. These bound that search.
BLOCK_SIZES = (4, 6, 10, 16, 24)
MAX_BLOCK_COUNT = 20
# Examples with too many rows for a wrong cause to fit them by chance. The last repeats some rows.
LARGER_EXAMPLES = [
    Example(feature_count=3, extra_row_count=6, decimal_count=1, table_index=-1),
    Example(feature_count=4, extra_row_count=15, decimal_count=1, table_index=-2),
    Example(feature_count=1, extra_row_count=15, decimal_count=0, table_index=-3),
]

# Simulating a table takes longer than most trainers do, and every trainer gets the same tables.
_build_case = lru_cache(maxsize=512)(Scenario.build_case)


def check_trainer(
    train: UserFunction,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    properties: Names | None = None,
    exclude: Names = (),
    seed: int = 0,
) -> None:
    """Raise AssertionError, at the first property that fails, unless `train(X, y)` is correct.

    X is a list of rows with no constant column, y is a list of 0 and 1, and the result is
    `[intercept, *coefficients]`. `l2=` and `weights=` are tested too, if `train` takes them.
    `tolerance` bounds the gradient of the mean log loss, for standardized columns.
    """
    for check in _list_checks(train, False, tolerance, properties, exclude, seed):
        check()


def check_softmax_trainer(
    train: UserFunction,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    properties: Names | None = None,
    exclude: Names = (),
    seed: int = 0,
) -> None:
    """Raise AssertionError as `check_trainer` does, for a trainer of three or more classes.

    y holds the classes 0 to K − 1, and the result has a row `[intercept, *coefficients]` for each.
    """
    for check in _list_checks(train, True, tolerance, properties, exclude, seed):
        check()


def list_trainer_checks(
    train: UserFunction,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    properties: Names | None = None,
    exclude: Names = (),
    seed: int = 0,
) -> list[Check]:
    """Return each property of `check_trainer` as a callable, for `pytest.mark.parametrize`."""
    return _list_checks(train, False, tolerance, properties, exclude, seed)


def list_softmax_trainer_checks(
    train: UserFunction,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    properties: Names | None = None,
    exclude: Names = (),
    seed: int = 0,
) -> list[Check]:
    """Return each property of `check_softmax_trainer` as a callable."""
    return _list_checks(train, True, tolerance, properties, exclude, seed)


@dataclass(frozen=True)
class _Suite:
    """A trainer, and the settings under which its properties run."""

    trainer: Trainer
    is_multiclass: bool
    tolerance: float
    seed: int

    def run_property(self, name: str) -> None:
        """Raise PropertyError if some scenario of the property `name` fails."""
        for index, scenario in enumerate(PROPERTIES[name].scenarios):
            seed = f"{self.seed} {name} {index}"
            evaluate = partial(self._evaluate_example, name, scenario, seed)
            if failure := find_failure(evaluate, scenario.example_count, seed):
                cause = failure.cause or self._find_cause(failure, scenario, seed)
                if PROPERTIES[name].assertion is assert_optimal:
                    failure = self._shrink_rows(failure)
                raise self._build_error(name, failure, cause) from failure.__cause__

    def _evaluate_example(
        self, name: str, scenario: Scenario, seed: str, example: Example
    ) -> TrainerError | None:
        case = _build_case(scenario, example, self.is_multiclass, seed)
        try:
            PROPERTIES[name].assertion(self.trainer, case, self.tolerance)
        except TrainerError as error:
            return error
        return None

    def _shrink_rows(self, error: TrainerError) -> TrainerError:
        """Return the error on the smallest block of rows that fails too, or else `error`."""
        try:
            for block in filter(is_well_conditioned, _generate_row_blocks(error.table)):
                assert_optimal(self.trainer, Case(block), self.tolerance)
        except TrainerError as block_error:
            return block_error
        return error

    def _find_cause(self, error: TrainerError, scenario: Scenario, seed: str) -> Diagnostic | None:
        cases = [
            _build_case(scenario, example, self.is_multiclass, seed) for example in LARGER_EXAMPLES
        ]
        return find_cause(self.trainer, error, [case.table for case in cases], self.tolerance)

    def _build_error(
        self, name: str, error: TrainerError, cause: Diagnostic | None
    ) -> PropertyError:
        arguments = deepcopy(self.trainer.list_arguments(error.table))  # the table is cached
        details: dict[str, object] = {}
        if error.result is not None:
            details["result"] = _round_coefficients(error.result)
            details["optimum"] = _round_coefficients(
                _find_nearest_optimum(error.table, error.result)
            )
        if error.equivalent is not None:
            table, result = error.equivalent
            for argument_name, value in self.trainer.list_arguments(table).items():
                if value != arguments[argument_name]:
                    details[f"equivalent_{argument_name}"] = value
            details["equivalent_result"] = _round_coefficients(result)
        statement = PROPERTIES[name].statement
        return build_property_error(name, statement, str(error), arguments, details, cause)


def _generate_row_blocks(table: Table) -> Iterator[Table]:
    """Yield tables of consecutive rows, smallest first, with at most half of the rows each."""
    indices = range(len(table.y))
    for size in BLOCK_SIZES:
        if 2 * size <= len(indices):
            yield from map(table.take_rows, islice(batched(indices, size), MAX_BLOCK_COUNT))


def _find_nearest_optimum(table: Table, result: Coefficients) -> Coefficients:
    """Return the optimum that is comparable with `result`.

    Softmax has many: the same number may be added to any unpenalized coefficient of every class.
    """
    optimum = find_optimum(table)
    if table.class_count == 2:
        return optimum
    shifts = [b - optimal for b, optimal in zip(result[0], optimum[0])]
    if table.l2:
        shifts[1:] = [0.0] * table.feature_count
    return [[b + shift for b, shift in zip(row, shifts)] for row in optimum]


def _round_coefficients(coefficients: Coefficients) -> list[float] | Coefficients:
    """Return coefficients in the shape of a trainer's result, to 7 significant digits."""
    rows = [[float(f"{b:.7g}") for b in row] for row in coefficients]
    return rows if len(rows) > 1 else rows[0]


def _list_checks(
    train: UserFunction,
    is_multiclass: bool,
    tolerance: float,
    properties: Names | None,
    exclude: Names,
    seed: int,
) -> list[Check]:
    check_tolerance(tolerance)
    names = select_names(PROPERTIES, properties, exclude)
    probe_case = Scenario(build_plain_case).build_case(
        LARGER_EXAMPLES[0], is_multiclass, seed="probe"
    )
    trainer = Trainer(train, probe_case.table)
    suite = _Suite(trainer, is_multiclass, tolerance, seed)

    keywords = {keyword for name in names for keyword in PROPERTIES[name].keywords}
    unsupported = {keyword for keyword in sorted(keywords) if not trainer.supports_keyword(keyword)}
    if unsupported and properties is not None:
        raise DataError(
            "keyword_not_supported",
            "the selected properties pass {keywords}, which the trainer does not take",
            keywords=" and ".join(sorted(unsupported)),
        )
    return [
        Check(name, partial(suite.run_property, name))
        for name in names
        if unsupported.isdisjoint(PROPERTIES[name].keywords)
    ]
