"""Calling a trainer: which keywords and types it takes, and reading what it returns."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from ..core.errors import Diagnostic, DiagnosticError
from ..core.matrix import to_matrix
from ..core.type_aliases import DuckTyped
from .arrays import UserFunction, should_pass_arrays, to_array, to_plain_value
from .likelihood import Coefficients, Table, compute_max_norm, measure_gradient_difference
from .properties import describe_exception, format_result

__tracebackhide__ = True  # makes pytest start a traceback in the trainer

MAX_COEFFICIENT = 1e100  # a larger one could overflow in a score
KEYWORD_EFFECT_THRESHOLD = 1e-3  # a keyword that moves the gradient less is taken as ignored


class TrainerError(Exception):
    """A trainer was wrong on `table`. `result` is what it returned, if that shows the error.

    `equivalent` is the other table of a broken invariance, with its result. `cause` is given if
    the assertion itself shows it.
    """

    def __init__(
        self,
        description: str,
        table: Table,
        result: Coefficients | None = None,
        equivalent: tuple[Table, Coefficients] | None = None,
        cause: Diagnostic | None = None,
    ) -> None:
        super().__init__(description)
        self.table = table
        self.result = result
        self.equivalent = equivalent
        self.cause = cause


@dataclass(frozen=True)
class Trainer:
    """A function under test, with a small and easy table on which to find out how to call it."""

    function: UserFunction
    probe_table: Table

    def train(self, table: Table) -> Coefficients:
        """Return the function's coefficients for `table`, or raise TrainerError."""
        return self.call_with_arguments(table, self.copy_arguments(table))

    def list_arguments(self, table: Table) -> dict[str, object]:
        """Return the arguments for `table` by name, overriding any nonzero default of `l2`."""
        arguments: dict[str, object] = {"X": table.X, "y": table.y}
        if table.l2 is not None or self._get_default("l2") not in (None, 0):
            arguments["l2"] = table.l2 or 0.0
        if table.weights is not None or self._get_default("weights") is inspect.Parameter.empty:
            arguments["weights"] = table.row_weights
        return arguments

    def copy_arguments(self, table: Table) -> dict[str, DuckTyped]:
        """Return new arguments for `table` by name, as arrays if the function requires them."""
        copy_list = to_array if self._should_pass_arrays else _copy_list
        return {
            name: copy_list(value) if isinstance(value, list) else value
            for name, value in self.list_arguments(table).items()
        }

    def call_with_arguments(self, table: Table, arguments: Mapping[str, DuckTyped]) -> Coefficients:
        """Return the function's coefficients, given the `arguments` that represent `table`."""
        try:
            result = self._call_function(**arguments)
        except Exception as error:
            raise TrainerError(describe_exception(error), table) from error
        return _read_coefficients(result, table)

    def supports_keyword(self, name: str) -> bool:
        """Return whether the function takes the keyword `name`, which is "l2" or "weights"."""
        if name in self._parameters:
            return True
        kinds = [parameter.kind for parameter in self._parameters.values()]
        return inspect.Parameter.VAR_KEYWORD in kinds and self._is_keyword_forwarded(name)

    def _is_keyword_forwarded(self, name: str) -> bool:
        """Return whether `**kwargs` reaches a function that takes `name`, and is not dropped."""
        plain = self.probe_table
        if name == "l2":
            changed = replace(plain, l2=plain.total_weight)
        else:
            changed = replace(plain, weights=[1.0 + label for label in plain.y])
        if self._is_call_rejected(changed, self.copy_arguments(changed)):
            return False
        if self._is_call_rejected(plain, self.copy_arguments(plain) | {"unknown_keyword": None}):
            return True
        try:
            effect = measure_gradient_difference(plain, self.train(plain), self.train(changed))
        except TrainerError:
            return True  # so that a property reports the error
        return effect > KEYWORD_EFFECT_THRESHOLD

    def _is_call_rejected(self, table: Table, arguments: Mapping[str, DuckTyped]) -> bool:
        try:
            self.call_with_arguments(table, arguments)
        except TrainerError as error:
            return isinstance(error.__cause__, TypeError)
        return False

    def _get_default(self, name: str) -> object:
        """Return a parameter's default: `Parameter.empty` if it is required, None if absent."""
        parameter = self._parameters.get(name)
        return None if parameter is None else parameter.default

    def _call_function(self, X: DuckTyped, y: DuckTyped, **keywords: DuckTyped) -> DuckTyped:
        # Only the result counts, whatever the caller's filters would make of a warning.
        with warnings.catch_warnings(action="ignore"):
            return self.function(X, y, **keywords)

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters

    @cached_property
    def _should_pass_arrays(self) -> bool:
        table = self.probe_table
        arguments = self.list_arguments(table)

        def call_with_values(*values: DuckTyped) -> DuckTyped:
            return self._call_function(**dict(zip(arguments, values)))

        result_size = len(table.modeled_classes) * len(table.columns)
        return should_pass_arrays(call_with_values, list(arguments.values()), result_size)


def _copy_list(values: list[DuckTyped]) -> list[DuckTyped]:
    """Return a copy of a list of numbers or of rows, in which no two rows are the same object."""
    return [list(value) if isinstance(value, list) else value for value in values]


def _read_coefficients(result: DuckTyped, table: Table) -> Coefficients:
    """Return a trainer's result as a row for each modeled class, or raise TrainerError."""
    class_count, length = len(table.modeled_classes), len(table.columns)
    with suppress(DiagnosticError):
        matrix = to_matrix(to_plain_value(result))
        if class_count == 1 and matrix.shape[1] == 1:
            matrix = matrix.T
        if compute_max_norm(matrix.flat) > MAX_COEFFICIENT:
            raise TrainerError(f"It diverged to {format_result(result)}.", table)
        if matrix.shape == (class_count, length):
            return matrix.tolist()
    layout = f"{length} finite numbers, [intercept, *coefficients]"
    if class_count > 1:
        layout += f", for each of {class_count} classes"
    raise TrainerError(f"It returned {format_result(result)}, but must return {layout}.", table)
