"""The three functions of X, y and w that the textbook updates optimize, and their L2 penalty."""

from .arguments import check_non_negative, to_binary_problem, to_matrices
from .class_labels import to_probabilities
from .compat import dot, fsum
from .matrix import Matrix
from .shapes import check_result
from .special import log_sigmoid, log_softmax, sigmoid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .diagonal import Diagonal
    from .textbook_types import ColumnLike, MatrixLike


def log_likelihood(X: "MatrixLike", y: "ColumnLike", w: "ColumnLike", *, l2: float = 0.0) -> float:
    """Return Σ yᵢ log σ(zᵢ) + (1 − yᵢ) log σ(−zᵢ) − ½wᵀΛw, where z = Xw.

    The sum is minus the cross-entropy loss. For a one-hot y it is Σᵢ Σₖ yᵢₖ log softmax(zᵢ)ₖ.
    """
    X, y, w = to_matrices(X, y, w)
    y = to_probabilities(y)
    z = X @ w
    if y.shape[1] == 1:
        # One logarithm serves both terms, because log σ(−|z|) = log σ(|z|) − |z|.
        total = fsum(
            log_sigmoid(abs(z_i)) + z_i * (y_i - 1.0 if z_i > 0.0 else y_i)
            for y_i, z_i in zip(y.flat, z.flat)
        )
    else:
        total = fsum(
            y_ik * log_softmax(z_i, k)
            for y_i, z_i in zip(y._get_rows(), z.tolist())
            for k, y_ik in enumerate(y_i)
            if y_ik
        )
    return total - compute_l2_penalty(X, w, l2)


def squared_error(X: "MatrixLike", y: "ColumnLike", w: "ColumnLike", *, l2: float = 0.0) -> float:
    """Return ½‖y − Xw‖² + ½wᵀΛw."""
    X, y, w = to_matrices(X, y, w)
    residuals = y - X @ w
    return _sum_products(residuals, residuals) / 2 + compute_l2_penalty(X, w, l2)


def sigmoid_squared_error(
    X: "MatrixLike", y: "ColumnLike", w: "ColumnLike", *, l2: float = 0.0
) -> float:
    """Return ½‖y − σ(Xw)‖² + ½wᵀΛw."""
    X, y, w = to_binary_problem(X, y, w)
    residuals = y - (X @ w).map(sigmoid)
    return _sum_products(residuals, residuals) / 2 + compute_l2_penalty(X, w, l2)


def is_builtin_objective(objective: object) -> bool:
    """Return True if `objective` is one of the three functions above."""
    return objective in (log_likelihood, squared_error, sigmoid_squared_error)


def compute_l2_penalty(X: Matrix, w: Matrix, l2: float) -> float:
    """Return ½wᵀΛw, summed over the columns of w."""
    return _sum_products(w, build_penalty_matrix(X, l2) @ w) / 2 if l2 else 0.0


def build_penalty_matrix(X: Matrix, l2: float) -> "Diagonal":
    """Return Λ, which has `l2` for each column of X, but 0 for the constant column.

    >>> build_penalty_matrix(Matrix([[1, 2, 3], [1, 4, 9]]), 5)
    Diagonal([0.0, 5.0, 5.0])
    """
    from .diagonal import Diagonal  # imported on first use, to save heap

    check_non_negative(l2, "l2")
    constant_index = find_constant_column(X)
    return Diagonal([0.0 if j == constant_index else l2 for j in range(X.shape[1])])


def find_constant_column(X: Matrix) -> "int | None":
    """Return the index of the first column of X that repeats one nonzero number, if any does."""
    for j, column in enumerate(X._get_columns()):
        if column[0] and column.count(column[0]) == len(column):
            return j
    return None


def _sum_products(A: Matrix, B: Matrix) -> float:
    return check_result([dot(A._entries, B._entries)])[0]
