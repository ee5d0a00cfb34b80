"""The conformance suite for predictors: functions from rows and coefficients to probabilities."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from math import sumprod
from random import Random
from typing import NamedTuple

from ..core.compat import EPS
from ..core.errors import Diagnostic, DiagnosticError
from ..core.matrix import to_matrix
from ..core.special import sigmoid
from ..core.type_aliases import DuckTyped, Vector
from .arrays import UserFunction, should_pass_arrays, to_array, to_plain_value
from .properties import (
    COLUMN_COUNTS,
    EXP_OVERFLOW,
    MAX_EXP_ARGUMENT,
    ROW_COUNTS,
    Check,
    Names,
    build_property_error,
    check_tolerance,
    describe_exception,
    format_result,
    select_names,
)
from .search import Example, find_failure

__tracebackhide__ = True  # makes pytest report the caller's line

DEFAULT_TOLERANCE = 1e-9
ROUNDING_ERROR = 4 * EPS  # relative to a probability
EXAMPLE_COUNT = 10
MAX_TAIL_SCORE = 700  # σ(−700) is 1e-304, near the smallest normal float


class _Call(NamedTuple):
    """The arguments of one call of a predictor."""

    X: list[list[float]]
    coefficients: list[float]

    @property
    def scores(self) -> list[float]:
        """The score of each row."""
        intercept, *slopes = self.coefficients
        return [intercept + sumprod(slopes, row) for row in self.X]


class _Failure(NamedTuple):
    """How a predictor was wrong on `call`. `exception` is what it raised, if anything."""

    description: str
    call: _Call
    result: list[float] | None = None
    exception: Exception | None = None


class _Property(NamedTuple):
    """A statement, the calls that test it, and a function that yields a result's errors."""

    statement: str
    generate_calls: Callable[[Example, Random], Iterator[_Call]]
    generate_errors: Callable[[_Call, Vector, float], Iterator[str]]
    example_count: int = 1


def check_predictor(
    predict: UserFunction,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    properties: Names | None = None,
    exclude: Names = (),
    seed: int = 0,
) -> None:
    """Raise AssertionError unless `predict(X, coefficients)` gives P(y = 1) for each row of X.

    X is a list of rows with no constant column, and `coefficients` is `[intercept, *slopes]`.
    `tolerance` bounds the error relative to the smaller of p and 1 − p.
    """
    for check in list_predictor_checks(
        predict, tolerance=tolerance, properties=properties, exclude=exclude, seed=seed
    ):
        check()


def list_predictor_checks(
    predict: UserFunction,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    properties: Names | None = None,
    exclude: Names = (),
    seed: int = 0,
) -> list[Check]:
    """Return each property of `check_predictor` as a callable, for `pytest.mark.parametrize`."""
    check_tolerance(tolerance)
    suite = _Suite(predict, tolerance, seed)
    names = select_names(PROPERTIES, properties, exclude)
    return [Check(name, partial(suite.run_property, name)) for name in names]


@dataclass(frozen=True)
class _Suite:
    """A predictor, and the settings under which its properties run."""

    predict: UserFunction
    tolerance: float
    seed: int

    def run_property(self, name: str) -> None:
        """Raise PropertyError if the property `name` fails."""
        rule = PROPERTIES[name]
        seed = f"{self.seed} {name}"
        failure = find_failure(
            partial(self._evaluate_example, rule, seed), rule.example_count, seed
        )
        if failure is None:
            return
        call = failure.call
        details = {}
        cause = None
        if failure.result is not None:
            details = {"result": failure.result, "expected": [sigmoid(z) for z in call.scores]}
            cause = self._find_cause(call, failure.result)
        elif isinstance(failure.exception, OverflowError):
            cause = EXP_OVERFLOW if max(map(abs, call.scores)) > MAX_EXP_ARGUMENT else None
        raise build_property_error(
            name, rule.statement, failure.description, call._asdict(), details, cause
        ) from failure.exception

    def _evaluate_example(self, rule: _Property, seed: str, example: Example) -> _Failure | None:
        for call in rule.generate_calls(example, Random(f"{seed} {example.table_index}")):
            outcome = self._call_predictor(call)
            if isinstance(outcome, _Failure):
                return outcome
            for description in rule.generate_errors(call, outcome, self.tolerance):
                return _Failure(description, call, outcome)
        return None

    def _call_predictor(self, call: _Call) -> list[float] | _Failure:
        """Return the probabilities for `call`, or the failure if there are none to evaluate."""
        copy_argument = to_array if self._should_pass_arrays else deepcopy
        arguments = [copy_argument(argument) for argument in call]
        try:
            result = self._call_quietly(*arguments)
        except Exception as error:
            return _Failure(describe_exception(error), call, exception=error)
        if list(map(to_plain_value, arguments)) != list(call):
            return _Failure("It modified its arguments.", call)
        with suppress(DiagnosticError):
            probabilities = to_matrix(result).flat
            if len(probabilities) == len(call.X):
                return probabilities
        text = format_result(result)
        return _Failure(f"It returned {text}, but must return a finite number for each row.", call)

    def _call_quietly(self, X: DuckTyped, coefficients: DuckTyped) -> DuckTyped:
        with warnings.catch_warnings(action="ignore"):
            return self.predict(X, coefficients)

    @cached_property
    def _should_pass_arrays(self) -> bool:
        return should_pass_arrays(self._call_quietly, PROBE_CALL, len(PROBE_CALL.X))

    def _is_accurate(self, call: _Call, result: list[float]) -> bool:
        return not any(_generate_accuracy_errors(call, result, self.tolerance))

    def _find_cause(self, call: _Call, result: list[float]) -> Diagnostic | None:
        """Return the cause that explains `result`, and that a second call confirms."""
        probe_result = self._call_predictor(PROBE_CALL)
        if self._is_accurate(call, result) or isinstance(probe_result, _Failure):
            return None
        outcomes = [(call, result), (PROBE_CALL, probe_result)]
        for cause, rewrite in COEFFICIENT_MISTAKES:
            if all(self._is_accurate(_Call(X, rewrite(b)), p) for (X, b), p in outcomes):
                return cause

        # A clipped result stays at one value inside (0, 1) however far out the score moves.
        if len(call.X) == 1 and 0.0 < result[0] < 1.0 and abs(call.scores[0]) > 1.0:
            further_calls = [_build_score_call(call.scores[0] * factor) for factor in (1.5, 3.0)]
            if all(self._call_predictor(further) == result for further in further_calls):
                return Diagnostic("clipped", "the score or the probability is clipped")
        return None


def _build_score_call(*scores: float) -> _Call:
    return _Call([[float(score)] for score in scores], [0.0, 1.0])


def _generate_table_calls(example: Example, random: Random) -> Iterator[_Call]:
    def draw_numbers(count: int, bound: float) -> list[float]:
        values = [random.choice((-1, 1)) * random.uniform(0.51, bound) for _ in range(count)]
        return [round(x, example.decimal_count) for x in values]

    X = [draw_numbers(example.feature_count, 2.0) for _ in range(1 + example.extra_row_count)]
    yield _Call(X, draw_numbers(1 + example.feature_count, 1.4))


def _generate_sized_calls(example: Example, random: Random) -> Iterator[_Call]:
    for row_count in ROW_COUNTS:
        yield from _generate_table_calls(Example(1, row_count - 1, 3, 0), random)
    for feature_count in COLUMN_COUNTS:
        yield from _generate_table_calls(Example(feature_count, 0, 3, 0), random)


def _generate_extreme_calls(example: Example, random: Random) -> Iterator[_Call]:
    for magnitude in (40, 100, 710, 750, 1e4, 1e20, 1e300):
        yield _build_score_call(-magnitude)
        yield _build_score_call(magnitude)


def _generate_increasing_calls(example: Example, random: Random) -> Iterator[_Call]:
    """Yield pairs of close scores, around each integer at which a formula might change."""
    magnitudes = [*range(51), *range(100, 801, 100), 709, 710, 745]
    for score in sorted({sign * x for x in magnitudes for sign in (1, -1)}, key=abs):
        yield _build_score_call(score - 1e-6, score, score + 1e-6, score + 1)


def _generate_tail_calls(sign: int, example: Example, random: Random) -> Iterator[_Call]:
    for magnitude in [*range(1, 50), *range(50, MAX_TAIL_SCORE + 1, 10)]:
        yield _build_score_call(sign * magnitude)


def _generate_accuracy_errors(call: _Call, result: Vector, tolerance: float) -> Iterator[str]:
    for score, p in zip(call.scores, result):
        expected = sigmoid(score)
        if abs(p - expected) > tolerance * sigmoid(-abs(score)) + ROUNDING_ERROR * expected:
            yield f"At the score {score:.6g}, the probability is {p}, not {expected}."


def _generate_range_errors(call: _Call, result: Vector, tolerance: float) -> Iterator[str]:
    for score, p in zip(call.scores, result):
        if not (0.5 < p <= 1.0 if score > 0.0 else 0.0 <= p < 0.5):
            yield f"At the score {score:.6g}, the probability is {p}."


def _generate_order_errors(call: _Call, result: Vector, tolerance: float) -> Iterator[str]:
    for (score, p), (next_score, next_p) in pairwise(zip(call.scores, result)):
        if next_p < p - ROUNDING_ERROR * abs(p):
            yield f"It falls from {p} at the score {score} to {next_p} at {next_score}."


PROBE_CALL = _Call([[1.0, -2.0, 0.5], [0.25, 1.0, 3.0]], [0.7, -0.4, 0.9, 0.2])

# Each cause, with the coefficients that a predictor which has it effectively uses.
COEFFICIENT_MISTAKES: list[tuple[Diagnostic, Callable[[list[float]], list[float]]]] = [
    (Diagnostic("wrong_sign", "it returns P(y = 0)"), lambda b: [-x for x in b]),
    (Diagnostic("no_intercept", "the intercept is ignored"), lambda b: [0.0, *b[1:]]),
    (Diagnostic("intercept_last", "the intercept is read last"), lambda b: [b[-1], *b[:-1]]),
]

PROPERTIES = {
    "accuracy": _Property(
        "each probability must be the sigmoid of its row's score",
        _generate_table_calls,
        _generate_accuracy_errors,
        EXAMPLE_COUNT,
    ),
    "table_sizes": _Property(
        "the probabilities must be right for any number of rows and columns",
        _generate_sized_calls,
        _generate_accuracy_errors,
    ),
    "finite": _Property(
        "a score of any size must give a probability from 0 to 1, on its own side of 0.5",
        _generate_extreme_calls,
        _generate_range_errors,
    ),
    "monotone": _Property(
        "the probability must never fall as the score rises",
        _generate_increasing_calls,
        _generate_order_errors,
    ),
    "lower_tail": _Property(
        "a probability near 0 must keep its significant digits",
        partial(_generate_tail_calls, -1),
        _generate_accuracy_errors,
    ),
    "upper_tail": _Property(
        "a probability near 1 must be as accurate as a float allows",
        partial(_generate_tail_calls, 1),
        _generate_accuracy_errors,
    ),
}
