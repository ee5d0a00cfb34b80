"""The textbook updates, their objectives, and `run`, the loop that repeats any update."""

from .core.objectives import log_likelihood, sigmoid_squared_error, squared_error
from .core.textbook import (
    ascent_step,
    diagonal_v_step,
    linear_step,
    minibatch_step,
    newton_step,
    softmax_step,
    stochastic_step,
)
from .core.trace import Trace
from .core.trainers import (
    diagonal_v_descent,
    gradient_ascent,
    linear_descent,
    newton,
    softmax_ascent,
    stochastic_ascent,
)
from .core.training_loop import run

__all__ = [
    "Trace",
    "ascent_step",
    "diagonal_v_descent",
    "diagonal_v_step",
    "gradient_ascent",
    "linear_descent",
    "linear_step",
    "log_likelihood",
    "minibatch_step",
    "newton",
    "newton_step",
    "run",
    "sigmoid_squared_error",
    "softmax_ascent",
    "softmax_step",
    "squared_error",
    "stochastic_ascent",
    "stochastic_step",
]
