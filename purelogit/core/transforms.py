"""Factors that are defined by expressions in one number, such as a logarithm."""

from .compat import INF
from .errors import DataError, Diagnostic
from .expressions import evaluate_expression
from .factors import NumericInputFactor
from .labels import format_label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .type_aliases import Expression, SparseVector


class ExpressionFactor(NumericInputFactor):
    """A factor whose columns are functions of `expression`, computed from `build_expressions`."""

    expression: "Expression"

    def encode_number(self, x: float) -> "SparseVector":
        """Return each expression at `x`. Raise DataError if one is undefined there."""
        values = [evaluate_expression(column, [x])[0] for column in self.build_expressions()]
        if not -INF < sum(values) < INF:
            raise DataError.from_diagnostic(describe_undefined_value(self, x))
        return list(enumerate(values))


class TransformFactor(ExpressionFactor):
    """One expression, such as log(x+1) or I(x>30)."""

    KIND = "transform"
    SAVED_FIELDS = (
        ("label", "label", "string"),
        ("expression", "expression", "expression"),
        ("fill", "fill_value", "optional number"),
    )

    def __init__(
        self, column: str, label: str, expression: "Expression", fill_value: "float | None" = None
    ) -> None:
        super().__init__(column, label, [label])
        self.expression = expression
        self.fill_value = fill_value

    def build_expressions(self) -> "list[Expression]":
        """Return [expression]."""
        return [self.expression]


def describe_undefined_value(factor: NumericInputFactor, x: float) -> Diagnostic:
    """Return the diagnostic for an `x` at which `factor` has no finite value."""
    return Diagnostic(
        "undefined_value", "{label} is undefined at {x}", label=factor.label, x=format_label(x)
    )
