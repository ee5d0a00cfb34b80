"""One step of each textbook update, beside its formula. `trainers` repeats them.

X is n×p and includes the constant column, y is n×1, and w is p×1. α is the learning rate, σ is the
sigmoid, and L = σ(Xw) is the column of predicted probabilities. With K classes, Y is n×K and
one-hot, and W is p×K. L2 regularization adds the penalty ½wᵀΛw, where Λ = diag(0, l2, …, l2).
"""

from .arguments import to_binary_problem, to_matrices
from .class_labels import to_one_hot, to_unsigned_labels
from .compat import EPS, dot
from .matrix import Matrix, build_matrix
from .objectives import build_penalty_matrix, log_likelihood
from .special import sigmoid, softmax
from .vectors import multiply_elementwise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from .textbook_types import ColumnLike, MatrixLike


def ascent_step(
    X: "MatrixLike", y: "ColumnLike", w: "ColumnLike", alpha: float, *, l2: float = 0.0
) -> Matrix:
    """Return w after a gradient ascent step on the log-likelihood:  w ← w + α (Xᵀ(y − L) − Λw)."""
    X, y, w = to_binary_problem(X, y, w)
    L = (X @ w).map(sigmoid)
    gradient = X.T @ (y - L)
    if l2:
        gradient = gradient - build_penalty_matrix(X, l2) @ w
    return w + alpha * gradient


def linear_step(
    X: "MatrixLike", y: "ColumnLike", w: "ColumnLike", alpha: float, *, l2: float = 0.0
) -> Matrix:
    """Return w after a gradient descent step on ½‖y − Xw‖²:  w ← w − α (Xᵀ(Xw − y) + Λw)."""
    X, y, w = to_matrices(X, y, w)
    gradient = X.T @ (X @ w - y)
    if l2:
        gradient = gradient + build_penalty_matrix(X, l2) @ w
    return w - alpha * gradient


def diagonal_v_step(
    X: "MatrixLike", y: "ColumnLike", w: "ColumnLike", alpha: float, *, l2: float = 0.0
) -> Matrix:
    """Return w after a gradient descent step on ½‖y − L‖²:  w ← w − α (XᵀV(y − L) + Λw).

    V = diag(L(L − 1)), which is minus the derivative of the sigmoid at each row.
    """
    from .diagonal import Diagonal

    X, y, w = to_binary_problem(X, y, w)
    L = (X @ w).map(sigmoid)
    V = Diagonal([p * (p - 1.0) for p in L.flat])
    gradient = X.T @ (V @ (y - L))
    if l2:
        gradient = gradient + build_penalty_matrix(X, l2) @ w
    return w - alpha * gradient


def softmax_step(
    X: "MatrixLike", Y: "ColumnLike", W: "MatrixLike", alpha: float, *, l2: float = 0.0
) -> Matrix:
    """Return W after a gradient ascent step for K classes:  W ← W + α (Xᵀ(Y − P) − ΛW).

    P = softmax(XW) has a row of K probabilities for each row of X. At W = 0 they are all equal.

    >>> softmax_step([[1, 2]], [[0, 1]], [[0, 0], [0, 0]], alpha=1)
    Matrix([[-0.5, 0.5], [-1.0, 1.0]])
    """
    X, Y, W = to_matrices(X, to_one_hot(Y), W)
    P = softmax(X @ W)
    gradient = X.T @ (Y - P)
    if l2:
        gradient = gradient - build_penalty_matrix(X, l2) @ W
    return W + alpha * gradient


def stochastic_step(
    X: "MatrixLike",
    y: "ColumnLike",
    w: "ColumnLike",
    alpha: float,
    order: "Iterable[int]",
    *,
    l2: float = 0.0,
) -> Matrix:
    """Return w after one SGD epoch. For each row i in `order`:  w ← w + α ((yᵢ − Lᵢ) xᵢ − Λw/n)."""
    X, y, w = to_binary_problem(X, y, w)
    rows = X._get_rows()  # plain lists, because a Matrix for each row is several times slower
    labels = y.flat
    weights = w.flat
    columns = list(range(len(weights)))  # faster to iterate over than a new range for each row
    decay_factors = None
    if l2:  # the diagonal of I − αΛ/n
        ones = Matrix.ones(len(w), 1)
        decay_factors = (ones - alpha / len(X) * build_penalty_matrix(X, l2) @ ones).flat
    for i in order:
        x = rows[i]
        scaled_residual = alpha * (labels[i] - sigmoid(dot(x, weights)))
        if decay_factors:
            weights = multiply_elementwise(decay_factors, weights)
        for j in columns:
            weights[j] += scaled_residual * x[j]
    return build_matrix(weights, w.shape)


def minibatch_step(
    X: "MatrixLike",
    y: "ColumnLike",
    w: "ColumnLike",
    alpha: float,
    batches: "Iterable[Sequence[int]]",
    *,
    l2: float = 0.0,
) -> Matrix:
    """Return w after one epoch. For each batch B of b rows:  w ← w + α (X_Bᵀ(y_B − L_B) − bΛw/n).

    A batch is a list of row indices. If y is one-hot, the softmax replaces σ.
    """
    X, y, w = to_matrices(X, y, w)
    y = to_unsigned_labels(y)
    penalty_per_row = build_penalty_matrix(X, l2) / len(X) if l2 else None
    for batch in batches:
        X_B = X[list(batch)]
        y_B = y[list(batch)]
        gradient = X_B.T @ (y_B - apply_sigmoid_or_softmax(X_B @ w))
        if penalty_per_row is not None:
            gradient = gradient - len(batch) * (penalty_per_row @ w)
        w = w + alpha * gradient
    return w


def newton_step(X: "MatrixLike", y: "ColumnLike", w: "ColumnLike", *, l2: float = 0.0) -> Matrix:
    """Return w after a Newton step on the log-likelihood:  w ← w + (XᵀSX + Λ)⁻¹(Xᵀ(y − L) − Λw).

    S = diag(L(1 − L)). The step is halved until it does not lower the objective.
    """
    from .diagonal import Diagonal

    X, y, w = to_binary_problem(X, y, w)
    L = (X @ w).map(sigmoid)
    S = Diagonal([p * (1.0 - p) for p in L.flat])
    gradient = X.T @ (y - L)
    curvature: Matrix = X.T @ S @ X
    if l2:
        Lambda = build_penalty_matrix(X, l2)
        gradient = gradient - Lambda @ w
        curvature = curvature + Lambda
    step = curvature.solve(gradient)
    # If a score changes by d, its entry of S grows at most exp(|d|)-fold. So a step with every
    # |d| ≤ 1 gains at least (3 − e) times gradientᵀstep, and needs no test.
    if max(map(abs, (X @ step).flat)) > 1.0:
        lower_bound = log_likelihood(X, y, w, l2=l2) * (1.0 + 16 * EPS)  # allows for rounding
        while log_likelihood(X, y, w + step, l2=l2) < lower_bound:
            step = step / 2
    return w + step


def apply_sigmoid_or_softmax(scores: Matrix) -> Matrix:
    """Return σ of one column of scores, or the softmax of each row of K columns."""
    return scores.map(sigmoid) if scores.shape[1] == 1 else softmax(scores)
