"""Factors. A factor encodes one input column as one or more columns of the design matrix X.

It holds only what training determined, such as levels or knots. The nonlinear factors are in
`transforms` and `splines`, and the one for free text is in `words`.
"""

from math import isnan

from .compat import IS_MICROPYTHON
from .errors import DataError
from .labels import format_label, normalize_label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .column_format import ColumnFormat
    from .type_aliases import Expression, SavedFields, SparseVector

# The values of `Factor.input_type`.
NUMBER_INPUT = "numbers"
LEVEL_INPUT = "levels"
TEXT_INPUT = "texts"

MISSING_LEVEL = "(missing)"
OTHER_LEVEL = "(other)"
MISSING_EXPRESSION: "Expression" = ["missing"]  # 1 if x is missing, otherwise 0


class Factor:
    """The base class. `label` is the factor in a formula, and `names` are its columns in X."""

    KIND = ""  # its name in a saved model
    SAVED_FIELDS: "SavedFields" = ()  # in addition to its kind and its column
    input_type = NUMBER_INPUT
    fill_value: "float | str | None" = None  # replaces a missing cell, which is otherwise an error

    def __init__(self, column: str, label: str, names: list[str]) -> None:
        self.column = column
        self.label = label
        self.names = names

    def encode(self, cell: object, column_format: "ColumnFormat") -> "SparseVector":
        """Return the factor's columns for one raw `cell`, indexed from 0."""
        raise NotImplementedError


class NumericInputFactor(Factor):
    """A factor whose columns are functions of one number, x."""

    fill_value: "float | None"

    def build_expressions(self) -> "list[Expression]":
        """Return each of the factor's columns as an expression in x."""
        raise NotImplementedError

    def encode_number(self, x: float) -> "SparseVector":
        """Return the factor's columns at `x`, indexed from 0."""
        raise NotImplementedError

    def encode(self, cell: object, column_format: "ColumnFormat") -> "SparseVector":
        """Return the factor's columns at the number in `cell`, or at `fill_value` if missing."""
        x = column_format.parse_number(cell)
        if isnan(x):
            if self.fill_value is None:
                raise DataError("missing_value", "missing value")
            x = self.fill_value
        elif IS_MICROPYTHON and type(cell) is int:
            x = cell  # single precision would round a timestamp before its center is subtracted
        return self.encode_number(x)


class NumericFactor(NumericInputFactor):
    """(x − center) to an integer power. See `centering` for when the center is not 0."""

    KIND = "number"
    SAVED_FIELDS = (
        ("power", "power", "power"),
        ("centre", "center", "number"),
        ("fill", "fill_value", "optional number"),
    )

    def __init__(
        self, column: str, power: int = 1, center: float = 0.0, fill_value: "float | None" = None
    ) -> None:
        if power != 1:
            label = f"I({column}^{power})"
        elif column == "intercept":
            label = "`intercept`"  # quoted, to differ from the constant term
        else:
            label = column
        super().__init__(column, label, [label])
        self.power = power
        self.center = center
        self.fill_value = fill_value

    def build_expressions(self) -> "list[Expression]":
        """Return the one expression, with no operation that would have no effect."""
        x: "Expression" = ["-", "x", self.center] if self.center else "x"
        return [x if self.power == 1 else ["^", x, self.power]]

    def encode_number(self, x: float) -> "SparseVector":
        """Return the one column at `x`."""
        return [(0, (x - self.center) ** self.power)]


class MissingIndicatorFactor(NumericInputFactor):
    """1 if a number is missing, so that the imputed value does not determine the row's score."""

    KIND = "gap"
    fill_value = 0.0

    def __init__(self, column: str) -> None:
        label = f"{column}[missing]"
        super().__init__(column, label, [label])

    def build_expressions(self) -> "list[Expression]":
        """Return [MISSING_EXPRESSION]."""
        return [MISSING_EXPRESSION]

    def encode_number(self, x: float) -> "SparseVector":
        """Return the indicator of whether `x` is NaN."""
        return [(0, 1.0)] if isnan(x) else []

    def encode(self, cell: object, column_format: "ColumnFormat") -> "SparseVector":
        """Return the indicator of whether `cell` is missing."""
        return [(0, 1.0)] if column_format.is_missing(cell) else []


class CategoricalFactor(Factor):
    """An indicator column for each of `levels` except the `baseline`, which may be None.

    A missing cell takes the level `fill_value`, and an unknown label takes `other_level`.

    >>> from .column_format import DEFAULT_FORMAT
    >>> sex = CategoricalFactor("sex", ["female", "male"], "female")
    >>> sex.names, sex.encode("MALE", DEFAULT_FORMAT), sex.encode("female", DEFAULT_FORMAT)
    (['sex[male]'], [(0, 1.0)], [])
    """

    KIND = "levels"
    SAVED_FIELDS = (
        ("levels", "levels", "set of string"),
        ("baseline", "baseline", "optional string"),
        ("fill", "fill_value", "optional string"),
        ("other", "other_level", "optional string"),
    )
    input_type = LEVEL_INPUT
    fill_value: "str | None"

    def __init__(
        self,
        column: str,
        levels: "Sequence[str]" = (),
        baseline: "str | None" = None,
        fill_value: "str | None" = None,
        other_level: "str | None" = None,
    ) -> None:
        for level in (baseline, fill_value, other_level):
            if level is not None and level not in levels:
                raise DataError(
                    "unknown_level",
                    "'{level}' is not one of the levels of {column}",
                    level=level,
                    column=column,
                )
        encoded_levels = [level for level in levels if level != baseline]
        super().__init__(column, column, [f"{column}[{level}]" for level in encoded_levels])
        self.levels = list(levels)
        self.baseline = baseline
        self.fill_value = fill_value
        self.other_level = other_level
        self.level_indices = {level: index for index, level in enumerate(encoded_levels)}
        self._levels_by_key: "dict[str, str] | None" = None  # a cache, built on first use

    def find_level(self, label: str) -> "str | None":
        """Return the level that the table reader would have merged `label` with, or None."""
        if label in self.level_indices or label == self.baseline:
            return label
        if self._levels_by_key is None:
            self._levels_by_key = {
                normalize_label(format_label(level)): level for level in self.levels
            }
        label = format_label(label)
        level = self._levels_by_key.get(normalize_label(label))
        if level is not None:
            return level
        from .booleans import match_boolean

        return match_boolean(label, self.data_levels)

    @property
    def data_levels(self) -> list[str]:
        """The levels that cells have, without those for missing and pooled values."""
        return [level for level in self.levels if level not in (MISSING_LEVEL, OTHER_LEVEL)]

    def resolve_level(self, label: "str | None") -> str:
        """Return the level that encodes `label`, which is None for a missing cell."""
        if label is None:
            if self.fill_value is None:
                raise DataError("missing_value", "missing value")
            return self.fill_value
        level = self.find_level(label) or self.other_level
        if level is None:
            raise DataError("unseen_level", "'{label}' was not seen in training", label=label)
        return level

    def encode(self, cell: object, column_format: "ColumnFormat") -> "SparseVector":
        """Return the indicator of the level of `cell`, which is empty for the baseline."""
        if type(cell) is str and (cell in self.level_indices or cell == self.baseline):
            level = cell
        else:
            level = self.resolve_level(column_format.parse_label(cell))
        return [] if level == self.baseline else [(self.level_indices[level], 1.0)]
