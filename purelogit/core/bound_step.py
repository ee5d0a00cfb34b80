"""`BoundStep`: a step function of any kind, with the arguments that are fixed for a run."""

from .arguments import to_weights
from .compat import IS_MICROPYTHON
from .matrix import Matrix
from .textbook import newton_step
from .trace import unwrap_partial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .textbook_types import StepFunction


class BoundStep:
    """Calls step(X, y, w, alpha), or step(X, y, w) unless it `has_learning_rate`."""

    def __init__(self, step: "StepFunction", X: Matrix, y: Matrix, l2: float) -> None:
        self.step = step
        self.X = X
        self.y = y
        self.keywords = {"l2": l2} if l2 else {}
        if unwrap_partial(step) is newton_step:
            from .safe_newton import check_column_scales, take_safe_newton_step

            check_column_scales(X)
            self.step = take_safe_newton_step
            self.has_learning_rate = False
        else:
            self.has_learning_rate = not _has_three_parameters(step)

    @property
    def is_builtin(self) -> bool:
        """Whether the step is defined in this package."""
        module_name = str(getattr(self.step, "__module__", ""))
        return module_name.split(".")[0] == __name__.split(".")[0]

    def build_start(self) -> Matrix:
        """Return the default initial weights: the customary 1s, but 0s for Newton and softmax."""
        is_zero = not self.has_learning_rate or self.y.shape[1] > 1
        return (Matrix.zeros if is_zero else Matrix.ones)(self.X.shape[1], self.y.shape[1])

    def apply(self, w: Matrix, alpha: float) -> Matrix:
        """Return the weights after one step from w."""
        X = self.X
        y = self.y
        if self.has_learning_rate:
            result = self.step(X, y, w, alpha, **self.keywords)
        else:
            result = self.step(X, y, w, **self.keywords)
        return to_weights(result, "the step's result", X, y)


def _has_three_parameters(step: "StepFunction") -> bool:
    """Return True if `step` has exactly three positional parameters, X, y and w, besides `l2`."""
    if IS_MICROPYTHON:  # which does not expose parameters
        return False
    if isinstance(step, type(_has_three_parameters)):
        code = step.__code__
        if code.co_argcount > 3 and code.co_varnames[3] != "l2":
            return False  # the usual case, which is spared the slow import of `inspect`

    from inspect import Parameter, signature

    parameters = signature(step).parameters
    kinds = [parameters[name].kind for name in parameters if name != "l2"]
    positional_count = sum(kind <= Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
    return positional_count == 3 and Parameter.VAR_POSITIONAL not in kinds
