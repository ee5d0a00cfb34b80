"""The Newton step that a run takes, which continues where σ has saturated."""

from .arguments import to_binary_problem
from .compat import MAX_EXP_VALUE
from .divergence import compute_max_norm
from .errors import DataError, Option
from .matrix import Matrix
from .objectives import build_penalty_matrix
from .special import sigmoid
from .textbook import newton_step


def take_safe_newton_step(X: Matrix, y: Matrix, w: Matrix, *, l2: float = 0.0) -> Matrix:
    """Return `newton_step`, or a step that bounds the curvature if the Hessian is singular."""
    X, y, w = to_binary_problem(X, y, w)
    try:
        return newton_step(X, y, w, l2=l2)
    except (DataError, OverflowError):
        Lambda = build_penalty_matrix(X, l2)
        gradient = X.T @ (y - (X @ w).map(sigmoid)) - Lambda @ w
    # S vanishes where σ saturates. Its upper bound, ¼, gives a step that always improves.
    try:
        return w + (X.T @ X / 4 + Lambda).solve(gradient)
    except (DataError, OverflowError):
        raise DataError(
            "collinear_columns",
            "Newton's step is not unique, because a column of X is (nearly) a linear combination "
            + "of the others. Remove that column, which purelogit's fit identifies, or use {l2}.",
            Option("l2"),
        ) from None


def check_column_scales(X: Matrix) -> None:
    """Raise DataError if a diagonal entry of XᵀX would overflow or underflow."""
    for j, column in enumerate(X.columns()):
        scale = compute_max_norm(column)
        if scale and not 1 / MAX_EXP_VALUE < scale * scale < MAX_EXP_VALUE:
            raise DataError(
                "column_scale_out_of_range",
                "column {index} of X is too large or too small to square: rescale it",
                index=j,
            )
