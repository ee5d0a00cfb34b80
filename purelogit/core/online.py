"""Online learning: updating a model from one record, with its covariance as the only memory."""

from math import sqrt

# MicroPython needs several times a module's size to compile it, so the largest comes first.
from .posterior import Posterior, compute_max_variance

# isort: split
from .compat import INF
from .errors import DataError
from .online_statistics import get_residual_sd, update_means, update_statistics
from .outcomes import read_outcome
from .scoring import Parameters, compute_class_probabilities

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .scoring import Scorer
    from .statistics import Statistics
    from .terms import Term
    from .type_aliases import Record

MAX_LEVERAGE = 4.0  # a row whose score has a larger variance is downweighted
MAX_INFLUENCE = 5.0  # so is one that would move the coefficients by more standard errors
MAX_TERM_VARIANCE = 100.0  # bounds the variance of one term's contribution under forgetting
# A smaller squared error, relative to the variance, is ignored under forgetting. Otherwise a
# stuck sensor would drive the residual standard deviation to 0.
MIN_SQUARED_ERROR = 1e-6


def learn_record(
    scorer: "Scorer",
    outcome_term: "Term",
    labels: list[str],
    fit: "Statistics",
    updated: "Statistics",
    record: "Record",
    forgetting: float,
) -> Parameters:
    """Return the parameters after learning from `record`, and set the statistics of `updated`."""
    if fit.model in ("ordinal", "conditional"):
        from .learn_errors import describe_unsupported_kind

        raise DataError.from_diagnostic(describe_unsupported_kind(fit.model))
    design = scorer.design
    parameters = scorer.parameters
    sd = 1.0 if labels else get_residual_sd(fit)
    _check_can_learn(fit, parameters, sd, forgetting)

    scores = scorer.compute_scores(record)
    predicted = compute_class_probabilities(scores) if labels else scores
    y, raw_weight = read_outcome(record, design, outcome_term, labels, fit)
    p = len(design.names)  # the number of columns of X
    row = scorer.encode_row(record) + [0.0]  # column p is the offset, or else 0
    x = row[:p]

    # A sandwich covariance was computed with the weights scaled to a mean of 1.
    is_sandwich = fit.weights_are == "sampling" and not fit.l2
    scale = fit.total_weight / fit.n_obs if is_sandwich else 1.0
    weight = raw_weight / scale
    mean_weight = fit.total_weight / fit.n_obs / scale
    total_weight = fit.total_weight + raw_weight

    # Update β and its covariance, with less weight for an outlier.
    posterior = _build_posterior(parameters, len(labels))
    projections = posterior.project(x)
    leverage = compute_max_variance(projections) / sd / sd
    residual = max([abs(a - b) for a, b in zip(y, predicted)]) / sd
    robust_weight = _compute_robust_weight(min(weight, mean_weight) * leverage, residual)
    if forgetting < 1 and robust_weight == 1 and raw_weight:
        limit = MAX_TERM_VARIANCE * sd * sd / mean_weight
        posterior.inflate(1 / forgetting, _compute_max_variances(limit, x, parameters.means))
        projections = posterior.project(x)
    if robust_weight:
        posterior.update(x, projections, y, robust_weight * weight / sd / sd, row[p])

    # A linear model's sd² is a running mean of squared errors, and forgetting limits its window.
    # `squared_error` and `ratio` are relative to the current sd².
    df = parameters.df
    squared_error = weight * residual * residual / (1.0 + weight * leverage)
    if not labels and (forgetting == 1 or squared_error > MIN_SQUARED_ERROR):
        window = df or total_weight / scale
        if forgetting < 1:
            window = min(window, mean_weight / (1 - forgetting))
        if robust_weight != 1:
            squared_error = min(MAX_INFLUENCE**2, squared_error)
        df = window + weight
        ratio = (window + squared_error) / df
        posterior.inflate(ratio)
        sd *= sqrt(ratio)

    rows = [list(posterior.beta[start : start + p]) for start in range(0, len(posterior.beta), p)]
    means = update_means(parameters.means, row, robust_weight * raw_weight / total_weight)
    update_statistics(fit, updated, raw_weight, None if labels else sd)
    return Parameters(
        rows, means, posterior.covariance_factor, df, parameters.constraints, parameters.null_space
    )


def _build_posterior(parameters: Parameters, class_count: int) -> Posterior:
    rows = parameters.coefficient_rows
    covariance_factor = parameters.covariance_factor or ()
    if len(rows) == 1:
        return Posterior(rows[0], covariance_factor, class_count)
    from .softmax_posterior import SoftmaxPosterior

    return SoftmaxPosterior([b for row in rows for b in row], covariance_factor, class_count)


def _check_can_learn(
    fit: "Statistics", parameters: Parameters, sd: float, forgetting: float
) -> None:
    if not (isinstance(forgetting, (int, float)) and 0 < forgetting <= 1):
        from .learn_errors import describe_invalid_forgetting

        raise DataError.from_diagnostic(describe_invalid_forgetting(forgetting))
    if fit.cluster or (fit.trials and fit.weights_are == "sampling"):
        from .learn_errors import describe_clustered_covariance

        raise DataError.from_diagnostic(describe_clustered_covariance())
    if not parameters.covariance_factor or not sd:
        from .learn_errors import describe_missing_covariance

        raise DataError.from_diagnostic(describe_missing_covariance())


def _compute_robust_weight(leverage: float, residual: float) -> float:
    """Return the fraction of its weight that a row keeps, which is 1 unless it is an outlier."""
    if not leverage < INF:
        return 0.0
    fraction = MAX_LEVERAGE / max(leverage, MAX_LEVERAGE)
    excess = max(1.0, fraction * residual * sqrt(leverage) / MAX_INFLUENCE)
    return fraction / excess / excess


def _compute_max_variances(
    limit: float, x: list[float], means: "list[float] | None"
) -> list[float]:
    """Return the variance of each coefficient at which its term's contribution has `limit`."""
    max_variances = []
    for j, value in enumerate(x):
        magnitude = max(abs(value), abs(means[j]) if means else 0.0) or 1.0
        max_variances.append(limit / magnitude / magnitude)
    return max_variances
