"""The sigmoid, the softmax and their logarithms, accurate for every finite argument."""

from math import exp

from .compat import log1p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import overload

    from .matrix import Matrix
    from .type_aliases import DuckTyped, Vector

if TYPE_CHECKING:

    @overload
    def sigmoid(z: float) -> float: ...
    @overload
    def sigmoid(z: Matrix) -> Matrix: ...


def sigmoid(z: "DuckTyped") -> "DuckTyped":
    """Return σ(z) = 1 / (1 + exp(−z)), of a number or of each entry of a Matrix.

    >>> sigmoid(0), sigmoid(-800), sigmoid(800)
    (0.5, 0.0, 1.0)
    """
    try:
        if z >= 0.0:
            return 1.0 / (1.0 + exp(-z))
        odds = exp(z)  # exp(-z) would overflow below z = -709
        return odds / (1.0 + odds)
    except TypeError:  # a type check up front would slow down every call with a number
        return _map_entries(sigmoid, z)


if TYPE_CHECKING:

    @overload
    def log_sigmoid(z: float) -> float: ...
    @overload
    def log_sigmoid(z: Matrix) -> Matrix: ...


def log_sigmoid(z: "DuckTyped") -> "DuckTyped":
    """Return log σ(z), of a number or of each entry of a Matrix.

    >>> log_sigmoid(-800)
    -800.0
    """
    # log(sigmoid(z)) fails at both ends: by z = 37 the sigmoid has rounded to 1 and the result to
    # 0, and by z = -746 it has underflowed to 0 and log raises.
    try:
        if z >= 0.0:
            return -log1p(exp(-z))
        return z - log1p(exp(z))
    except TypeError:
        return _map_entries(log_sigmoid, z)


if TYPE_CHECKING:

    @overload
    def softmax(scores: Vector) -> list[float]: ...
    @overload
    def softmax(scores: Matrix) -> Matrix: ...


def softmax(scores: "DuckTyped") -> "DuckTyped":
    """Return exp(score) normalized to sum to 1, over a list, one column or each row of a Matrix.

    >>> softmax([900.0, 900.0, 0.0])
    [0.5, 0.5, 0.0]
    """
    if hasattr(scores, "hstack"):  # a Matrix, which a program that only scores never imports
        return _compute_matrix_softmax(scores)
    max_score = max(scores)  # subtracting it prevents overflow, and cancels in the ratio
    exponentials = [exp(score - max_score) for score in scores]
    total = sum(exponentials)
    return [exponential / total for exponential in exponentials]


def log_softmax(scores: "Vector", k: int) -> float:
    """Return log softmax(scores)[k], which is finite even where that probability underflows."""
    max_score = max(scores)
    exponentials = [exp(score - max_score) for score in scores]
    exponentials.remove(1.0)  # the term of the maximum, which log1p adds without rounding
    return scores[k] - max_score - log1p(sum(exponentials))


def _compute_matrix_softmax(scores: "DuckTyped") -> "DuckTyped":
    if scores.shape[1] == 1:
        return scores.column(softmax(scores.flat))
    dense_class = type(scores[:1])  # Matrix, even if `scores` is a Diagonal
    return dense_class([softmax(row) for row in scores.tolist()])


def _map_entries(function: "Callable[[float], float]", matrix: "DuckTyped") -> "DuckTyped":
    if not hasattr(matrix, "map"):
        raise TypeError(
            f"expected a number or a Matrix, not {type(matrix).__name__}: "
            + "write Matrix.column(values) for a list, or z[i, 0] for one entry"
        ) from None
    return matrix.map(function)
