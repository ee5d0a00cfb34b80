"""The binary operators of `expressions`, which would need more heap to compile in one file."""

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Adding 0·(a − b) propagates a NaN through a comparison, which would otherwise return 0 or 1.
BINARY_OPERATORS: "dict[str, Callable[[float, float], float]]" = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "^": math.pow,
    "<": lambda a, b: (a < b) + 0.0 * (a - b),
    "<=": lambda a, b: (a <= b) + 0.0 * (a - b),
    ">": lambda a, b: (a > b) + 0.0 * (a - b),
    ">=": lambda a, b: (a >= b) + 0.0 * (a - b),
    "==": lambda a, b: (a == b) + 0.0 * (a - b),
    "!=": lambda a, b: (a != b) + 0.0 * (a - b),
    "min": min,
    "max": max,
}
