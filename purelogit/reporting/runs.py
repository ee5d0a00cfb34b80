"""A textbook run as the reports see it: its loss at each step, and the steps that are drawn."""

from __future__ import annotations

__lazy_modules__ = ["purelogit.reporting.sampling"]

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import inf, isfinite, sumprod

from ..core.matrix import build_matrix
from ..core.objectives import is_builtin_objective, log_likelihood
from ..core.trace import Trace
from ..core.type_aliases import Vector
from .sampling import select_log_spaced_steps

MIN_DRAWN_STEPS = 40
MAX_DRAWN_STEPS = 5000
MAX_ROW_EVALUATIONS = 1_000_000  # rows × drawn steps
OSCILLATION_WINDOW = 10  # steps
ROUNDING_TOLERANCE = 1e-9  # a smaller relative increase in the loss is rounding error


class Loss:
    """The objective of `trace` as a function to minimize, of the weights in row-major order.

    `sign` is −1 if the objective is maximized.
    """

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.X = trace.X
        self.y = trace.y
        self.sign = -1 if trace.climbs else 1
        self.is_builtin = is_builtin_objective(trace.measure)

    @property
    def objective_name(self) -> str:
        """The name of the objective. A user's own function includes any penalty itself."""
        if not self.is_builtin:
            return self.trace.objective_name
        name = "log-likelihood" if self.trace.measure is log_likelihood else "half squared error"
        return f"penalized {name}" if self.trace.l2 else name

    @property
    def name(self) -> str:
        """The objective's name, preceded by a minus sign if the objective is maximized."""
        return f"−{self.objective_name}" if self.sign < 0 else self.objective_name

    def __call__(self, w: Vector) -> float:
        """Return the loss at `w`: infinity where it is undefined, as a naive log(1 − σ) can be."""
        try:
            value = self.trace.compute_objective(build_matrix(list(w), self.trace.weights.shape))
        except (ArithmeticError, ValueError):
            return inf
        return self.sign * value if isfinite(value) else inf

    def take_rows(self, indices: list[int]) -> Loss:
        """Return a built-in loss on the rows at `indices`, with their fraction of the penalty."""
        trace = copy(self.trace)
        trace.X = self.X[indices]
        trace.y = self.y[indices]
        trace.l2 *= len(indices) / len(self.y)
        return Loss(trace)


@dataclass(frozen=True, eq=False)
class Run:
    """A trace to draw, with the weights at its `optimum` if that is unique, and a legend `label`.

    About `max_steps` of its steps are drawn at most, in addition to `required_steps`.
    """

    trace: Trace
    optimum: Vector | None = None
    label: str = ""
    max_steps: int = MAX_DRAWN_STEPS
    required_steps: Sequence[int] = ()
    _loss_cache: dict[int, float] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def loss(self) -> Loss:
        """The loss that the run minimizes."""
        return Loss(self.trace)

    @cached_property
    def drawn_steps(self) -> list[int]:
        """The steps that charts show, in increasing order."""
        last_step = self.trace.steps
        step_count_limit = max(MIN_DRAWN_STEPS, MAX_ROW_EVALUATIONS // len(self.trace.y))
        max_count = min(self.max_steps, step_count_limit)
        if last_step <= max_count:
            return list(range(last_step + 1))
        steps = select_log_spaced_steps(last_step, max_count // 2)
        # Drawing consecutive pairs of steps keeps an oscillation visible.
        previous_steps = [step - 1 for step in steps if step > 0]
        return sorted({*steps, *previous_steps, *self.required_steps})

    def get_weights(self, step: int = -1) -> list[float]:
        """Return the weights after `step` steps, in row-major order; by default, the last."""
        return self.trace.history[step].flat

    def compute_loss(self, step: int = -1) -> float:
        """Return the loss after `step` steps; by default, the final loss."""
        if step not in self._loss_cache:
            self._loss_cache[step] = self.loss(self.get_weights(step))
        return self._loss_cache[step]

    def compute_loss_curve(self) -> list[tuple[int, float]]:
        """Return the pair (step, loss) for each drawn step."""
        return [(step, self.compute_loss(step)) for step in self.drawn_steps]

    def is_monotonic(self) -> bool:
        """Return True if the loss never increases between drawn steps, apart from rounding."""
        losses = map(self.compute_loss, self.drawn_steps)
        return all(
            after <= before + ROUNDING_TOLERANCE * abs(before) for before, after in pairwise(losses)
        )

    def is_oscillating(self, max_ratio: float = 1 + ROUNDING_TOLERANCE) -> bool:
        """Return True if one of the last steps multiplied the loss by more than `max_ratio`."""
        last_step = self.trace.steps
        steps = range(max(0, last_step - OSCILLATION_WINDOW), last_step + 1)
        losses = map(self.compute_loss, steps)
        y = self.trace.y.flat
        tolerance = 1e-20 * sumprod(y, y)  # the rounding error in the loss of an exact fit
        return any(after > max_ratio * before + tolerance for before, after in pairwise(losses))


def select_scaling_runs(runs: Sequence[Run]) -> Sequence[Run]:
    """Return the runs that set the range of a chart: those that did not diverge, or else all."""
    return [run for run in runs if not run.trace.blew_up] or runs
