"""The error for a textbook run that diverged, which names the cause."""

from .bound_step import BoundStep
from .compat import EPS
from .divergence import compute_losses, compute_max_norm
from .errors import ConvergenceError, Option
from .matrix import Matrix
from .trace import Trace


def build_divergence_error(
    trace: Trace, step: BoundStep, alpha: float, start: Matrix, first_weights: Matrix
) -> ConvergenceError:
    """Return the error for `trace`, whose first step led from `start` to `first_weights`."""
    if _has_wrong_sign(trace, step, start, first_weights):
        return ConvergenceError(
            "wrong_step_sign",
            "the run diverged: the step has a wrong sign. It {effect} the objective ({name}), "
            + "which is {goal}. If the step is right, correct {objective} or {minimize}",
            Option("objective"),
            Option("minimize"),
            name=trace.objective_name,
            effect="lowers" if trace.climbs else "raises",
            goal="maximized" if trace.climbs else "minimized",
        )
    if not step.has_learning_rate:
        return ConvergenceError(
            "run_diverged",
            "the run diverged: the step overshoots. Halve it until the objective improves, or "
            + "choose another {start}",
            Option("start"),
        )
    return ConvergenceError(
        "run_diverged",
        "the run diverged: the learning rate (step size) alpha = {learning_rate} is too large for "
        + "this data. Use a smaller {alpha}, or center and scale the columns.{sign_hint}",
        Option("alpha"),
        learning_rate=alpha,
        sign_hint="" if step.is_builtin else " Or the step has a wrong sign.",
    )


def _has_wrong_sign(trace: Trace, step: BoundStep, start: Matrix, first_weights: Matrix) -> bool:
    """Return True if the first step points uphill, and does so at a safe learning rate too.

    A correct epoch of SGD can end uphill of its start, if its learning rate is too large.
    """
    try:
        if not _is_uphill(trace, start, first_weights - start):
            return False
        safe_alpha = 0.01 / (1.0 + trace.X.entrywise(trace.X).sum())  # ‖X‖² bounds the curvature
        return _is_uphill(trace, start, step.apply(start, safe_alpha) - start)
    except OverflowError:
        return False


def _is_uphill(trace: Trace, w: Matrix, direction: Matrix) -> bool:
    """Return True if the loss increases from w along `direction`, whatever its length."""
    step_length = EPS**0.5 * max(compute_max_norm(w), 1.0)
    h = direction / (compute_max_norm(direction) or 1.0) * step_length
    backward_loss, forward_loss = compute_losses(trace, [w - h, w + h])
    return forward_loss > backward_loss
