"""The six textbook methods. Each is `run` with one step and its customary settings."""

from math import sqrt

from .arguments import check_non_negative, to_integer, to_training_data
from .errors import DataError, Option
from .matrix import Matrix
from .objectives import log_likelihood
from .textbook import (
    ascent_step,
    diagonal_v_step,
    linear_step,
    minibatch_step,
    newton_step,
    softmax_step,
    stochastic_step,
)
from .trace import Trace
from .training_loop import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Unpack

    from .textbook_types import ColumnLike, CommonRunOptions, MatrixLike, RunOptions


def gradient_ascent(
    X: "MatrixLike",
    y: "ColumnLike",
    alpha: float = 0.001,
    steps: int = 500,
    **options: "Unpack[RunOptions]",
) -> Trace:
    """Return the Trace of repeating `ascent_step`. `options` are the other keywords of `run`.

    At w = 0 both probabilities are ½. The residuals cancel in the intercept and add in the slope.

    >>> gradient_ascent([[1, 2], [1, -2]], [1, 0], alpha=0.25, steps=1, start=[0, 0]).weights
    Matrix([[0.0], [0.5]])
    """
    options.setdefault("name", "gradient ascent")
    return run(ascent_step, X, y, alpha, steps, **options)


def linear_descent(
    X: "MatrixLike",
    y: "ColumnLike",
    alpha: float = 0.001,
    steps: int = 5000,
    **options: "Unpack[RunOptions]",
) -> Trace:
    """Return the Trace of repeating `linear_step`."""
    options.setdefault("name", "linear descent")
    return run(linear_step, X, y, alpha, steps, **options)


def diagonal_v_descent(
    X: "MatrixLike",
    y: "ColumnLike",
    alpha: float = 0.05,
    steps: int = 5000,
    **options: "Unpack[RunOptions]",
) -> Trace:
    """Return the Trace of repeating `diagonal_v_step`: least squares, not maximum likelihood."""
    options.setdefault("name", "diagonal-V descent")
    return run(diagonal_v_step, X, y, alpha, steps, **options)


def softmax_ascent(
    X: "MatrixLike",
    y: "ColumnLike",
    alpha: float = 0.001,
    steps: int = 500,
    **options: "Unpack[RunOptions]",
) -> Trace:
    """Return the Trace of repeating `softmax_step`. y is one-hot, or a column of class indices."""
    options.setdefault("name", "softmax ascent")
    return run(softmax_step, X, y, alpha, steps, **options)


def stochastic_ascent(
    X: "MatrixLike",
    y: "ColumnLike",
    alpha: "float | None" = None,
    steps: int = 200,
    *,
    batch_size: int = 1,
    shuffle: bool = True,
    seed: int = 0,
    start: "ColumnLike | None" = None,
    **options: "Unpack[CommonRunOptions]",
) -> Trace:
    """Return the Trace of `steps` epochs, each an update for every `batch_size` rows.

    If `shuffle`, `seed` reorders the rows in every epoch. The learning rate decays from `alpha`.
    By default that is 2/√n, at most 0.2: with more rows an epoch goes as far in smaller updates,
    which leave less noise. It is also at most 1/`batch_size`, because a batch sums its gradients,
    and at most n/(`batch_size`·`l2`), beyond which the penalty alone would overshoot w = 0.
    """
    from .random_numbers import generate_permutations

    X, y = to_training_data(X, y)
    n = len(y)
    batch_size = min(to_integer(batch_size, "batch_size", minimum=1), n)
    if alpha is None:
        l2 = options.get("l2", 0.0)
        check_non_negative(l2, "l2")
        alpha = min(0.2, 2 / sqrt(n), 1 / (batch_size * max(1.0, l2 / n)))
    permutations = generate_permutations(n, to_integer(seed, "seed"))
    epoch = 0

    def take_epoch(X: Matrix, y: Matrix, w: Matrix, alpha: float, l2: float = 0.0) -> Matrix:
        nonlocal epoch
        learning_rate = compute_learning_rate(alpha, epoch)
        epoch += 1
        order = next(permutations) if shuffle else list(range(n))
        if batch_size == 1 and y.shape[1] == 1:
            return stochastic_step(X, y, w, learning_rate, order, l2=l2)
        batches = [order[i : i + batch_size] for i in range(0, n, batch_size)]
        return minibatch_step(X, y, w, learning_rate, batches, l2=l2)

    options.setdefault("name", "stochastic ascent" if batch_size == 1 else "mini-batch ascent")
    return run(take_epoch, X, y, alpha, steps, start, objective=log_likelihood, **options)


def newton(
    X: "MatrixLike",
    y: "ColumnLike",
    steps: int = 20,
    start: "ColumnLike | None" = None,
    **options: "Unpack[CommonRunOptions]",
) -> Trace:
    """Return the Trace of repeating `newton_step`, from w = 0, where the curvature is greatest."""
    if "alpha" in options:
        raise DataError(
            "learning_rate_not_applicable",
            "newton computes its own step size: omit {alpha}",
            Option("alpha"),
        )
    options.setdefault("name", "Newton's method")
    return run(newton_step, X, y, steps=steps, start=start, **options)


def compute_learning_rate(alpha: float, epoch: int) -> float:
    """Return the learning rate of `stochastic_ascent` in `epoch`, which counts from 0."""
    return alpha / sqrt(1 + epoch)
