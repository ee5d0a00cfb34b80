"""The description of a factor before it is fitted: its column, and how the column is encoded."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from ..core.factors import LEVEL_INPUT, NUMBER_INPUT, TEXT_INPUT
from ..core.type_aliases import Expression


class FactorKind(Enum):
    """The encoding of a column."""

    NUMERIC = auto()
    CATEGORICAL = auto()
    TRANSFORM = auto()
    NATURAL_SPLINE = auto()
    LINEAR_SPLINE = auto()
    WORDS = auto()


# The representation in which each kind of factor reads its column.
INPUT_TYPES = {
    FactorKind.NUMERIC: NUMBER_INPUT,
    FactorKind.CATEGORICAL: LEVEL_INPUT,
    FactorKind.TRANSFORM: NUMBER_INPUT,
    FactorKind.NATURAL_SPLINE: NUMBER_INPUT,
    FactorKind.LINEAR_SPLINE: NUMBER_INPUT,
    FactorKind.WORDS: TEXT_INPUT,
}


@dataclass(frozen=True, repr=False)
class FactorSpecification:
    """One use of a column. It holds nothing that depends on the training rows.

    `label` is the call in the formula, such as `log(x+1)`, and is empty for a bare name or `C()`.
    `power` applies to a numeric factor, `expression` to a transform or a natural spline, and `df`,
    the number of columns, to a natural spline. The label determines the expression, so equality
    ignores it.
    """

    column: str
    kind: FactorKind = FactorKind.NUMERIC
    label: str = ""
    power: int = 1
    expression: Expression = field(default="x", compare=False)
    df: int = 1


# A product of factors. The intercept is the empty product.
type TermSpecification = tuple[FactorSpecification, ...]
