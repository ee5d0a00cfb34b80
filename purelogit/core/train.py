"""A complete trainer for logistic regression, which reads one row at a time and copies no data.

It has four steps: check, standardize, minimize and convert. After this file, read the loss in
`train_loss`, and `minimize` in `newton`. Each step imports its own module, so that `train_heap` can
unload that code on a microcontroller.
"""

from .train_heap import build_model_within_heap, remove_trainer_modules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .deferred_model import DeferredModel
    from .model import Model
    from .train_columns import Dependency, Solution
    from .train_data import Names, Rows
    from .train_estimate import Estimate


def train_model(
    X: "Rows", y: "Iterable[object]", l2: float = 0.0, names: "Names" = None, target: str = "y"
) -> "Model | DeferredModel":
    """Return the logistic regression of the labels `y` on `X`, which has a row of numbers for each.

    Both are iterated over many times, and may read a file anew each time. `l2` is the strength of
    a ridge penalty on the standardized columns. The model reads a row as a dict by `names`, which
    are x1, x2, ... by default, and `learn` reads the label from the key `target`.

    >>> model = train_model([[0], [0], [0], [1], [1], [1]], ["a", "a", "b", "a", "b", "b"])
    >>> round(model.probability({"x1": 1}), 3)  # two of the three such rows are "b"
    0.667
    """
    estimate = convert_solution(solve_standardized(X, y, l2, names, target))
    return build_model_within_heap(estimate)


def solve_standardized(
    X: "Rows", y: "Iterable[object]", l2: float, names: "Names", target: str
) -> "Solution":
    """Return the coefficients of the standardized columns that minimize the loss."""
    # 1. Check the arguments, and find the classes.
    from .train_data import TrainingData, check_penalty

    data = TrainingData(X, y, names, target)
    l2 = check_penalty(l2)

    # 2. Standardize the columns, so that their units do not matter.
    from .train_columns import Solution, measure_columns

    columns = measure_columns(data)

    # 3. Minimize the loss by Newton's method. Only a penalty guarantees exactly one minimum.
    from .newton import minimize
    from .train_loss import CrossEntropy

    dependencies: "list[Dependency]" = []
    if l2 > 0:
        loss = CrossEntropy(data, columns, l2)
        result = minimize(loss, loss.evaluate_at_zero())
    else:
        from .train_existence import SEPARATION_CRITERIA, drop_collinear_columns, reject_separation

        kept_columns, dependencies = drop_collinear_columns(data, columns)
        loss = CrossEntropy(data, kept_columns, l2)
        result = minimize(loss, loss.evaluate_at_zero(), criteria=SEPARATION_CRITERIA)
        reject_separation(loss, result)
    return Solution(data, columns, dependencies, l2, result.require_convergence())


def convert_solution(solution: "Solution") -> "Estimate":
    """Return the coefficients of `solution` in the units of X, with their covariance."""
    remove_trainer_modules()

    # 4. Convert: b·(x − center) / scale is (b / scale)·x, plus a constant for the intercept.
    from .train_estimate import Estimate

    return Estimate(solution)
