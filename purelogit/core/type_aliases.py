"""Type aliases for annotations.

MicroPython has no `typing`, so the core imports this module only under TYPE_CHECKING, and bundles
omit it. The aliases that refer to Matrix are in `textbook_types`, which avoids an import cycle.
"""

from collections.abc import Mapping, Sequence
from typing import Any

type Vector = Sequence[float]

# The (index, value) pairs of a vector. An index that is absent has the value 0.
type SparseVector = Sequence[tuple[int, float]]

# One row of raw cells, by column name.
type Record = Mapping[str, object]

# A class label as the caller wrote it: a string, a number or a boolean.
type ClassValue = str | float

# "x", a constant, or a list of an operator's name and its arguments.
type Expression = str | float | list[Expression]

# For each saved field: its key in the file, its attribute and constructor parameter, and its type
# as `schema.matches_type` names it.
type SavedFields = tuple[tuple[str, str, str], ...]

# Parsed JSON, whose types `schema` checks at run time.
type JsonValue = Any
type JsonObject = dict[str, JsonValue]

# A caller's value that is recognized by its attributes, not its class: a NumPy array or scalar,
# a data frame, an open file, or a Matrix in a module that must not import Matrix.
type DuckTyped = Any
