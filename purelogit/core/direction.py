"""Deciding whether a user's objective is a cost to minimize, from its values alone.

The step under test has no part in this, because a step with a wrong sign would then look right.
"""

from .divergence import evaluate_if_defined
from .errors import DataError, Option
from .matrix import Matrix, build_matrix
from .trace import evaluate_objective

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .textbook_types import ObjectiveFunction

# A cost such as −log(p + 1e-5) dips just below 0, so relatively small values are ignored.
NEGLIGIBLE_VALUE_RATIO = 1e-3


def is_cost(objective: "ObjectiveFunction", X: Matrix, y: Matrix, w: Matrix) -> bool:
    """Return True if `objective` is positive, and False if it is negative, around w and around 0.

    One point would not do: a perceptron's cost is 0 at w = 0, and log(1 − σ) is undefined where σ
    rounds to 1. Raise DataError if the objective takes both signs.
    """
    origin = 0 * w
    # The entries are unequal, so that they do not cancel in a row such as [1, -1].
    offset = build_matrix([(j + 2) ** -0.5 for j in range(len(w.flat))], w.shape)
    points = [w, w + offset, w - offset, offset, -offset]
    results = [
        evaluate_if_defined(lambda v: evaluate_objective(objective, X, y, v), point)
        for point in points + [origin]
    ]
    values = [value for value in results if value is not None]
    if not values:  # let the objective raise its own error
        values = [evaluate_objective(objective, X, y, origin)]

    tolerance = NEGLIGIBLE_VALUE_RATIO * max(map(abs, values))
    if min(values) >= -tolerance:
        return True
    if max(values) <= tolerance:
        return False
    raise DataError(
        "ambiguous_direction",
        "the objective takes values from {low:.3g} to {high:.3g}, so its sign does not show "
        + "whether it is a cost: pass {minimize} for a cost, or {maximize} to maximize it",
        minimize=Option("minimize", True),
        maximize=Option("minimize", False),
        low=min(values),
        high=max(values),
    )
