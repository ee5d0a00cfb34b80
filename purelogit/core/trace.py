"""`Trace`: the result of a textbook run."""

from .class_labels import has_class_labels
from .errors import DataError, Option
from .matrix import Matrix
from .objectives import compute_l2_penalty, is_builtin_objective, squared_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .predictions import Predictor
    from .textbook_types import ColumnLike, MatrixLike, ObjectiveFunction


class Trace:
    """The data, the iterates and the outcome of a run, which can predict with any iterate.

    `history[k]` holds the weights after k steps; after `history=False`, the list holds only the
    last. `measure(X, y, w)` is the objective without the penalty `l2`. The run maximizes it if
    `climbs`, and otherwise minimizes it. `converged` is True if `tol` ended the run, and `blew_up`
    if it diverged. A method's `step` selects the weights after that many steps.
    """

    def __init__(
        self,
        X: Matrix,
        y: Matrix,
        history: list[Matrix],
        *,
        steps: int,
        name: str,
        measure: "ObjectiveFunction",
        climbs: bool,
        converged: bool,
        blew_up: bool = False,
        l2: float = 0.0,
    ) -> None:
        self.X = X
        self.y = y
        self.history = history
        self.steps = steps
        self.name = name
        self.measure = measure
        self.objective_name = format_function_name(measure)
        self.climbs = climbs
        self.converged = converged
        self.blew_up = blew_up
        self.l2 = l2
        self.is_linear = measure is squared_error or not has_class_labels(y)

    @property
    def weights(self) -> Matrix:
        """The final weights."""
        return self.history[-1]

    @property
    def has_history(self) -> bool:
        """Whether `history` holds the weights after every step."""
        return len(self.history) > self.steps

    @property
    def loss_name(self) -> str:
        """The name of the loss that `compute_loss` returns."""
        return self._build_predictor(-1).loss_name

    def objective(self, step: int = -1) -> float:
        """Return the objective after `step` steps: by default, after the last."""
        return self.compute_objective(self._get_weights(step))

    def objectives(self) -> list[float]:
        """Return the objective at the start and after each step."""
        return [self.objective(step) for step in range(self.steps + 1)]

    def compute_objective(self, w: Matrix) -> float:
        """Return the objective at `w`. A user's own objective includes any penalty itself."""
        value = evaluate_objective(self.measure, self.X, self.y, w)
        if not is_builtin_objective(self.measure):
            return value
        penalty = compute_l2_penalty(self.X, w, self.l2)
        return value - penalty if self.climbs else value + penalty

    def predict_proba(self, X: "MatrixLike", step: int = -1) -> Matrix:
        """Return P(y = 1) for each row of X, or a column for each class if y was one-hot."""
        return self._build_predictor(step).predict_proba(X)

    def predict(self, X: "MatrixLike", step: int = -1) -> Matrix:
        """Return the column of predicted classes, or Xw for a regression."""
        return self._build_predictor(step).predict(X)

    def score(self, X: "MatrixLike", y: "ColumnLike", step: int = -1) -> float:
        """Return the accuracy of `predict` on X and y, or R² for a regression."""
        return self._build_predictor(step).score(X, y)

    def compute_loss(self, X: "MatrixLike", y: "ColumnLike", step: int = -1) -> float:
        """Return the mean loss per row of X and y, with no penalty."""
        return self._build_predictor(step).compute_loss(X, y)

    def __repr__(self) -> str:
        return f"Trace(steps={self.steps}, weights={self.weights.flat})"

    def _get_weights(self, step: int) -> Matrix:
        if self.has_history:
            return self.history[step]
        if step in (-1, self.steps):
            return self.weights
        raise DataError(
            "history_discarded",
            "this run kept only its last weights: omit {history}",
            Option("history", False),
        )

    def _build_predictor(self, step: int) -> "Predictor":
        from .predictions import Predictor  # imported on first use, to save heap

        return Predictor(self._get_weights(step), self.y, self.measure, self.is_linear)


def evaluate_objective(objective: "ObjectiveFunction", X: Matrix, y: Matrix, w: Matrix) -> float:
    """Return objective(X, y, w) as a float. It may be a 1×1 Matrix, as rᵀr is."""
    value = objective(X, y, w)
    return float(value[0, 0] if isinstance(value, Matrix) and value.shape == (1, 1) else value)


def unwrap_partial(function: object) -> object:
    """Return the function of a `functools.partial`, and any other callable unchanged."""
    return getattr(function, "func", function) if hasattr(function, "keywords") else function


def format_function_name(function: object, default: str = "objective") -> str:
    """Return the name of `function`, or of its class, as words; or `default` if it has none."""
    function = unwrap_partial(function)
    name: str = getattr(function, "__name__", type(function).__name__)
    return default if name == "<lambda>" else name.strip("_").replace("_", " ")
