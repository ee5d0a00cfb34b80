"""Solving a square linear system by LU factorization."""

from math import frexp, ldexp, sqrt

from .compat import EPS, MAX_EXP_VALUE, dot
from .errors import DataError
from .vectors import combine_columns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

    from .type_aliases import Vector


class LUFactorization:
    """PA = LU with partial pivoting, for a square A given as rows. A singular A raises DataError.

    A is equilibrated first, so the units of its rows and columns affect neither the pivots nor
    whether it counts as singular. The scale factors are powers of 2, which cause no rounding.

    >>> LUFactorization([[0.0, 2.0], [4.0, 1.0]]).solve([6.0, 7.0])
    [1.0, 3.0]
    """

    def __init__(self, A: "Sequence[Vector]") -> None:
        self._row_exponents, self._column_exponents = _equilibrate(A)
        self._scaled = _scale_entries(A, self._row_exponents, self._column_exponents)
        self._permutation, self._lower, self._upper = _factorize_lu(self._scaled)
        if not self._is_nonsingular():
            raise_singular_matrix(len(A))

    def solve(self, b: "Vector") -> list[float]:
        """Return A⁻¹b."""
        shift = _find_max_exponent(b, self._row_exponents)  # scales the largest entry to about 1
        scaled_b = [ldexp(b_i, exponent - shift) for b_i, exponent in zip(b, self._row_exponents)]

        # Entries that would underflow next to the largest are solved for separately.
        tiny_part = [
            b_i if abs(c) * sqrt(MAX_EXP_VALUE) < 1.0 else 0.0 for b_i, c in zip(b, scaled_b)
        ]
        if any(tiny_part):
            main_part = [b_i - tiny for b_i, tiny in zip(b, tiny_part)]
            return [u + v for u, v in zip(self.solve(main_part), self.solve(tiny_part))]

        x = self._substitute(scaled_b)
        for _ in range(2):  # iterative refinement restores the digits of small entries
            residual = [c - dot(row, x) for c, row in zip(scaled_b, self._scaled)]
            x = [x_j + correction for x_j, correction in zip(x, self._substitute(residual))]
        try:
            return [ldexp(x_j, e + shift) for x_j, e in zip(x, self._column_exponents)]
        except OverflowError:
            raise OverflowError("the solution has an entry too large for a float") from None

    def _substitute(self, b: "Vector") -> list[float]:
        """Return the solution of the scaled system, by forward and then back substitution."""
        y: list[float] = []
        for i, row in zip(self._permutation, self._lower):
            y.append(b[i] - dot(row, y))
        reversed_x: list[float] = []
        for row in reversed(self._upper):
            reversed_x.append((y.pop() - dot(row[:-1], reversed_x)) / row[-1])
        return reversed_x[::-1]

    def _is_nonsingular(self) -> bool:
        """Return True if no error of the size that elimination makes, EPS·|L||U|, makes A singular.

        The size of the pivots does not decide that. It holds if EPS·|A⁻¹||L||U| shrinks every
        entry of some positive vector v, which power iteration searches for.
        """
        n = len(self._permutation)
        inverse_columns = []
        for k in self._permutation:
            unit_vector = [float(i == k) for i in range(n)]
            inverse_columns.append(_map_abs(self._substitute(unit_vector)))
        v = [1.0] * n
        for _ in range(20):
            reversed_v = v[::-1]
            Uv = [dot(_map_abs(row), reversed_v[: len(row)]) for row in self._upper]
            LUv = [dot(_map_abs(row), Uv[:i]) + Uv[i] for i, row in enumerate(self._lower)]
            image = combine_columns(inverse_columns, LUv)
            if all(2 * EPS * after < before for after, before in zip(image, v)):
                return True
            max_entry = max(image)
            v = [x / max_entry for x in image]
        return False


def raise_singular_matrix(size: int) -> "NoReturn":
    """Raise the DataError for a singular `size`×`size` matrix."""
    raise DataError(
        "singular_matrix",
        "the {size}x{size} matrix is singular: to within rounding, one column is a linear "
        + "combination of the others, so there is no unique solution. Drop that column.",
        size=size,
    )


def _factorize_lu(A: "Sequence[Vector]") -> tuple[list[int], list[list[float]], list[list[float]]]:
    """Return P, L and U by Doolittle's algorithm, in which each entry costs one dot product.

    Row i of LU is row permutation[i] of A. The rows of L stop before its unit diagonal, and
    those of U are stored from the last column back to the diagonal.
    """
    n = len(A)
    permutation = list(range(n))
    lower: list[list[float]] = [[] for _ in A]
    upper = []
    upper_columns: list[list[float]] = [[] for _ in A]  # above the diagonal, down to row k
    for k in range(n):
        candidates = [A[permutation[i]][k] - dot(lower[i], upper_columns[k]) for i in range(k, n)]
        pivot = max(candidates, key=abs)
        if pivot == 0.0:
            raise_singular_matrix(n)
        pivot_row = k + candidates.index(pivot)
        permutation[k], permutation[pivot_row] = permutation[pivot_row], permutation[k]
        lower[k], lower[pivot_row] = lower[pivot_row], lower[k]
        candidates[pivot_row - k] = candidates[0]
        for j in range(k + 1, n):
            upper_columns[j].append(A[permutation[k]][j] - dot(lower[k], upper_columns[j]))
            lower[j].append(candidates[j - k] / pivot)
        upper.append([upper_columns[j][k] for j in range(n - 1, k, -1)] + [pivot])
    return permutation, lower, upper


def _equilibrate(A: "Sequence[Vector]") -> tuple[list[int], list[int]]:
    """Return binary exponents that scale each row and each column to a 1-norm of about 1."""
    n = len(A)
    row_exponents = [-_find_max_exponent(row, [0] * n) for row in A]
    column_exponents = [-_find_max_exponent(column, row_exponents) for column in zip(*A)]

    # Maxima near 1 rule out overflow, but a row can still be dominated by its entry in a column
    # of large scale. Normalizing row and column sums in turn (Sinkhorn's iteration) corrects that.
    rows = [_map_abs(row) for row in _scale_entries(A, row_exponents, column_exponents)]
    columns = list(zip(*rows))
    column_scales = [1.0] * n
    for _ in range(200):
        previous_scales = column_scales
        row_scales = [1.0 / (dot(row, column_scales) or 1.0) for row in rows]
        column_scales = [1.0 / (dot(column, row_scales) or 1.0) for column in columns]
        has_converged = all(0.9 < a / b < 1.1 for a, b in zip(column_scales, previous_scales))
        if has_converged or max(row_scales + column_scales) > sqrt(MAX_EXP_VALUE):
            break
    row_exponents = [e + frexp(scale)[1] for e, scale in zip(row_exponents, row_scales)]
    column_exponents = [e + frexp(scale)[1] for e, scale in zip(column_exponents, column_scales)]
    return row_exponents, column_exponents


def _find_max_exponent(values: "Vector", exponents: "Sequence[int]") -> int:
    """Return the binary exponent of the largest values[i]·2^exponents[i], which may overflow."""
    return max((frexp(x)[1] + exponent for x, exponent in zip(values, exponents) if x), default=0)


def _scale_entries(
    A: "Sequence[Vector]", row_exponents: list[int], column_exponents: list[int]
) -> list[list[float]]:
    return [
        [ldexp(x, row_exponent + exponent) for x, exponent in zip(row, column_exponents)]
        for row, row_exponent in zip(A, row_exponents)
    ]


def _map_abs(values: "Vector") -> list[float]:
    return list(map(abs, values))
