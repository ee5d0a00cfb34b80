"""The statistics of a model before and after it learns from one record."""

from math import sqrt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .statistics import Statistics
    from .terms import Design

# The statistics that an update leaves valid.
RETAINED_STATISTICS = (
    "model",
    "l2",
    "l2_range",
    "standardize",
    "auto",
    "threshold",
    "weights",
    "weights_are",
    "trials",
    "failures",
    "cluster",
    "missing",
    "pooled",
    "omitted",
    "imputed",
    "dropped",
)


def update_statistics(
    fit: "Statistics", updated: "Statistics", weight: float, sd: "float | None"
) -> None:
    """Set the statistics of `updated` to those of `fit` after a record of `weight` gave `sd`."""
    for name in RETAINED_STATISTICS:
        setattr(updated, name, getattr(fit, name))
    updated.method = "updated"
    updated.n_obs = fit.n_obs + int(weight > 0)
    updated.total_weight = fit.total_weight + weight
    updated.residual_sd = sd


def get_residual_sd(fit: "Statistics") -> float:
    """Return the residual standard deviation that scales a linear model's covariance, or 0."""
    if fit.residual_sd:
        return fit.residual_sd
    # Ridge regression does not report it.
    df = fit.total_weight - len(fit.coefficients)
    return sqrt((fit.deviance or 0.0) / df) if df > 0 else 0.0


def update_means(
    means: "list[float] | None", row: list[float], fraction: float
) -> "list[float] | None":
    """Return `means` moved by `fraction` toward `row`, or None if there are none."""
    if means is None:
        return None
    return [mean + fraction * (value - mean) for mean, value in zip(means, row)]


def build_coefficients(
    rows: list[list[float]], design: "Design", prefixes: list[str], terms: set[str]
) -> dict[str, float]:
    """Return the coefficients of the raw columns, for those in `terms`."""
    if design.is_centered:
        from .centering import build_uncentering

        rows = list(map(build_uncentering(design).convert_coefficients, rows))
    coefficients = {}
    for prefix, row in zip(prefixes, rows):
        for name, value in zip(design.names, row):
            if prefix + name in terms:
                coefficients[prefix + name] = value
    return coefficients
