"""Types of the textbook functions' arguments. Like `type_aliases`, it is for annotations only."""

from collections.abc import Callable, Iterable
from typing import TypedDict

from .matrix import Matrix

MatrixLike = Matrix | Iterable[Iterable[float]]
ColumnLike = MatrixLike | Iterable[float]

# objective(X, y, w), which returns a number or a 1×1 Matrix
ObjectiveFunction = Callable[[Matrix, Matrix, Matrix], float | Matrix]

# step(X, y, w, alpha) or step(X, y, w), which returns the new w, and may take the keyword l2
StepFunction = Callable[..., ColumnLike]


class CommonRunOptions(TypedDict, total=False):
    """The keywords that all six training functions pass on to `run`."""

    tol: float | None
    history: bool
    name: str | None
    allow_blow_up: bool
    l2: float


class RunOptions(CommonRunOptions, total=False):
    """The keywords that the four batch gradient methods pass on to `run`."""

    start: ColumnLike | None
    objective: ObjectiveFunction | None
    minimize: bool | None
