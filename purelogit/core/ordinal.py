"""The proportional-odds model of ordered classes, in which P(y ≤ k) = σ(θₖ − score)."""

from math import exp, log

from .schema import read_field, require
from .special import sigmoid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from .type_aliases import JsonObject


def build_threshold_names(labels: "Sequence[str]") -> list[str]:
    """Return the name of the threshold between each two consecutive classes.

    >>> build_threshold_names(["Low", "Medium", "High"])
    ['Low|Medium', 'Medium|High']
    """
    return [lower + "|" + upper for lower, upper in zip(labels, labels[1:])]


def compute_ordinal_probabilities(score: float, thresholds: "Sequence[float]") -> list[float]:
    """Return the probability of each class, given the increasing `thresholds` between them.

    >>> [round(p, 4) for p in compute_ordinal_probabilities(0.0, [-log(3), log(3)])]
    [0.25, 0.5, 0.25]
    """
    probabilities = [sigmoid(thresholds[0] - score)]
    for lower, upper in zip(thresholds, thresholds[1:]):
        # This equals σ(upper − score) − σ(lower − score), which cancels to 0 if both are near 1.
        product = sigmoid(upper - score) * sigmoid(score - lower)
        probabilities.append(product * compute_width_factor(upper - lower))
    probabilities.append(sigmoid(score - thresholds[-1]))
    return probabilities


def compute_width_factor(width: float) -> float:
    """Return 1 − exp(−width), accurate even if two thresholds are only a tiny `width` apart.

    >>> compute_width_factor(1e-20), compute_width_factor(800.0)
    (1e-20, 1.0)
    """
    rounded = exp(-width)
    if rounded == 1.0:
        return width
    if rounded < 0.5:
        return 1.0 - rounded
    # ESP8266 has no expm1. The rounding error of exp cancels in this ratio (Kahan's method).
    return (rounded - 1.0) * width / log(rounded)


def read_thresholds(
    scoring: "JsonObject", labels: list[str], coefficients: "Mapping[str, float]", is_centered: bool
) -> list[float]:
    """Return the thresholds that a saved model scores with, or raise DataError if they are invalid.

    Those of a centered design are in its `scoring` section. The others are among `coefficients`.
    """
    thresholds = [coefficients[name] for name in build_threshold_names(labels)]
    field = "the list of thresholds in fit.coefficients"
    if is_centered:
        field = "scoring.thresholds"
        thresholds = read_field(scoring, "scoring.", "thresholds", "list of number")
        require(len(thresholds) == len(labels) - 1, field, thresholds, len(labels) - 1)
    require(thresholds == sorted(set(thresholds)), field, thresholds, "increasing numbers")
    return thresholds
