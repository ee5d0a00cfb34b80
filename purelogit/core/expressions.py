"""Arithmetic expressions in one variable, stored as data and never executed as code.

An expression is "x", a constant, or a list of an operator's name and its arguments.
"""

import math

from .compat import INF
from .operators import BINARY_OPERATORS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .type_aliases import Expression, Vector

MAX_EXPRESSION_DEPTH = 60
UNARY_FUNCTIONS: "dict[str, Callable[[float], float]]" = {
    "log": math.log,
    # MicroPython's ESP8266 port has neither log2 nor log10.
    "log2": getattr(math, "log2", lambda x: math.log(x) / math.log(2)),
    "log10": getattr(math, "log10", lambda x: math.log(x) / math.log(10)),
    "sqrt": math.sqrt,
    "exp": math.exp,
    "abs": abs,
}


def evaluate_expression(expression: "Expression", xs: "Vector") -> "Vector":
    """Return the value of `expression` at each of `xs`, with NaN where it is undefined.

    >>> evaluate_expression(["log2", ["+", "x", 1.0]], [3.0, -1.0])
    [2.0, nan]
    """
    if isinstance(expression, str):
        return xs
    if not isinstance(expression, list):
        return [expression] * len(xs)
    name = str(expression[0])
    function = BINARY_OPERATORS.get(name) or UNARY_FUNCTIONS[name]
    arguments = [evaluate_expression(argument, xs) for argument in expression[1:]]
    try:
        return list(map(function, *arguments))
    except (ValueError, ArithmeticError):  # rare, so only now is each element guarded
        return [_apply_or_nan(function, row) for row in zip(*arguments)]


def _apply_or_nan(function: "Callable[..., float]", arguments: "Vector") -> float:
    try:
        return function(*arguments)
    except (ValueError, ArithmeticError):
        return float("nan")


def is_expression(value: object, depth: int = 0) -> bool:
    """Return True if `value` is a valid expression, nested at most MAX_EXPRESSION_DEPTH deep."""
    if type(value) is int or type(value) is float:
        return abs(value) < INF
    if not isinstance(value, list):
        return value == "x"
    if len(value) not in (2, 3) or not isinstance(value[0], str) or depth >= MAX_EXPRESSION_DEPTH:
        return False
    if value[0] not in (UNARY_FUNCTIONS if len(value) == 2 else BINARY_OPERATORS):
        return False
    return all(is_expression(argument, depth + 1) for argument in value[1:])
