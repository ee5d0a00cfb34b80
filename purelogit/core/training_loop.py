"""`run`: the one loop that repeats a step, whether it is built in or the user's."""

from .arguments import check_non_negative, to_integer, to_training_data, to_weights
from .bound_step import BoundStep
from .class_labels import check_class_labels, has_class_labels, to_one_hot
from .divergence import compute_max_norm, has_diverged
from .errors import DataError
from .matrix import Matrix
from .objectives import is_builtin_objective, log_likelihood, sigmoid_squared_error, squared_error
from .textbook import ascent_step, diagonal_v_step, linear_step, newton_step, softmax_step
from .trace import Trace, format_function_name, unwrap_partial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .textbook_types import ColumnLike, MatrixLike, ObjectiveFunction, StepFunction

MAX_STEPS = 5_000_000  # the history takes about 400 bytes a step

_OBJECTIVES_OF_STEPS: "list[tuple[object, ObjectiveFunction]]" = [
    (ascent_step, log_likelihood),
    (linear_step, squared_error),
    (diagonal_v_step, sigmoid_squared_error),
    (softmax_step, log_likelihood),
    (newton_step, log_likelihood),
]


def run(
    step: "StepFunction",
    X: "MatrixLike",
    y: "ColumnLike",
    alpha: float = 0.001,
    steps: int = 500,
    start: "ColumnLike | None" = None,
    tol: "float | None" = None,
    objective: "ObjectiveFunction | None" = None,
    history: bool = True,
    name: "str | None" = None,
    allow_blow_up: bool = False,
    *,
    minimize: "bool | None" = None,
    l2: float = 0.0,
) -> Trace:
    """Return the Trace of repeating w ← step(X, y, w, alpha), or step(X, y, w) if it has no alpha.

    With `tol`, stop once no weight changes by more. `objective(X, y, w)` is the function that the
    step optimizes: a cost if it is positive, unless `minimize` says otherwise. A nonzero `l2` is
    passed to the step. A run that diverges raises ConvergenceError, unless `allow_blow_up` is True.

    >>> run(lambda X, y, w, alpha: w + alpha * (y - w), [[1]], [3], alpha=0.5, steps=2).history
    [Matrix([[1.0]]), Matrix([[2.0]]), Matrix([[2.5]])]
    """
    l2 = l2 or getattr(step, "keywords", {}).get("l2", 0.0)  # that of a `functools.partial`
    _check_run_settings(step, alpha, steps, tol, l2)
    X, y = to_training_data(X, y)
    if unwrap_partial(step) is softmax_step:
        y = to_one_hot(y)
    bound_step = BoundStep(step, X, y, l2)
    start = to_weights(bound_step.build_start() if start is None else start, "start", X, y)
    objective, is_maximized = _resolve_objective(step, objective, minimize, X, y, start)

    w = first_weights = start
    iterates = [start]
    step_count = 0
    converged = False
    overflowed = False
    try:
        for _ in range(min(int(steps), MAX_STEPS)):
            previous = w
            w = bound_step.apply(previous, alpha)
            step_count += 1
            if step_count == 1:
                first_weights = w
            if not history:
                iterates.clear()
            iterates.append(w)
            if tol is not None and compute_max_norm(w - previous) <= tol:
                converged = True
                break
    except OverflowError:
        overflowed = True

    trace = Trace(
        X,
        y,
        iterates,
        steps=step_count,
        name=name or format_function_name(step, "run"),
        measure=objective,
        climbs=is_maximized,
        converged=converged,
        l2=l2,
    )
    trace.blew_up = overflowed or has_diverged(trace, start)
    if trace.blew_up and not allow_blow_up:
        from .divergence_errors import build_divergence_error

        raise build_divergence_error(trace, bound_step, alpha, start, first_weights)
    return trace


def _resolve_objective(
    step: "StepFunction",
    objective: "ObjectiveFunction | None",
    minimize: "bool | None",
    X: Matrix,
    y: Matrix,
    start: Matrix,
) -> "tuple[ObjectiveFunction, bool]":
    """Return the objective, and whether it is maximized. The default one has its own direction."""
    if objective is None:
        objective = _select_objective(step, y)
        minimize = None
    if objective in (log_likelihood, sigmoid_squared_error):
        check_class_labels(y)
    if minimize is not None:
        return objective, not minimize
    if is_builtin_objective(objective):
        return objective, objective is log_likelihood

    from .direction import is_cost

    return objective, not is_cost(objective, X, y, start)


def _select_objective(step: "StepFunction", y: Matrix) -> "ObjectiveFunction":
    """Return the objective of a built-in step, or else the one that suits the values of y."""
    for builtin_step, objective in _OBJECTIVES_OF_STEPS:
        if unwrap_partial(step) is builtin_step:
            return objective
    return log_likelihood if has_class_labels(y) else squared_error


def _check_run_settings(
    step: object, alpha: float, steps: int, tol: "float | None", l2: float
) -> None:
    if not callable(step):
        raise TypeError("the first argument must be the step function: write run(my_step, X, y)")
    check_non_negative(alpha, "the learning rate alpha")
    check_non_negative(tol or 0.0, "tol")
    check_non_negative(l2, "l2")
    if to_integer(steps, "steps") > MAX_STEPS and tol is None:
        raise DataError(
            "too_many_steps",
            "steps is {steps}, and the limit is {limit}: try newton, or fit",
            steps=steps,
            limit=MAX_STEPS,
        )
