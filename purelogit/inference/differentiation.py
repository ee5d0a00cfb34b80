"""Symbolic derivatives of the expressions in a formula.

A finite difference would be wrong beside a comparison such as `x > 1`, where the value jumps.
"""

from __future__ import annotations

from math import log

from ..core.type_aliases import Expression


def differentiate(expression: Expression) -> Expression:
    """Return the derivative of `expression` with respect to "x". A constant's is the number 0.

    A comparison has derivative 0, and a corner has the mean of its one-sided derivatives.

    >>> differentiate(["log", ["*", 3.0, "x"]])
    ['*', ['/', 1.0, ['*', 3.0, 'x']], ['*', 3.0, 1.0]]
    >>> differentiate([">", "x", 1.0])
    0.0
    """
    if not isinstance(expression, list):
        return 1.0 if expression == "x" else 0.0

    summands: list[Expression] = []  # the chain rule gives one for each argument that depends on x
    for outer, argument in zip(_compute_partial_derivatives(expression), expression[1:]):
        inner = differentiate(argument)
        if inner != 0.0:
            summands.append(inner if outer == 1.0 else ["*", outer, inner])
    if not summands:
        return 0.0
    return summands[0] if len(summands) == 1 else ["+", *summands]


def _compute_partial_derivatives(expression: list[Expression]) -> list[Expression]:
    """Return the derivative of the outermost operation with respect to each of its arguments."""
    match expression:
        case ["+", _, _]:
            return [1.0, 1.0]
        case ["-", _, _]:
            return [1.0, -1.0]
        case ["*", a, b]:
            return [b, a]
        case ["/", _, b]:
            return [["/", 1.0, b], ["/", expression, ["-", 0.0, b]]]
        case ["^", a, b]:
            return [["*", b, ["^", a, ["-", b, 1.0]]], ["*", expression, ["log", a]]]
        case ["min", a, b]:
            return [_build_step_function(b, a), _build_step_function(a, b)]
        case ["max", a, b]:
            return [_build_step_function(a, b), _build_step_function(b, a)]
        case ["log", a]:
            return [["/", 1.0, a]]
        case ["log2", a]:
            return [["/", 1 / log(2), a]]
        case ["log10", a]:
            return [["/", 1 / log(10), a]]
        case ["sqrt", _]:
            return [["/", 0.5, expression]]
        case ["exp", _]:
            return [expression]
        case ["abs", a]:
            return [["-", [">", a, 0.0], ["<", a, 0.0]]]
        case _:  # a comparison or a missing indicator, which is piecewise constant
            return []


def _build_step_function(a: Expression, b: Expression) -> Expression:
    """Return the expression that is 1 where a > b, ½ where a = b, and 0 where a < b."""
    return ["/", ["+", [">", a, b], [">=", a, b]], 2.0]
