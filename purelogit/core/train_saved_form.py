"""From an Estimate to the saved form of its model, which docs/format.md describes."""

from .compat import dot
from .schema import FORMAT_NAME, FORMAT_VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .deserialize import ModelClass
    from .train_estimate import Estimate
    from .type_aliases import JsonObject


def build_trained_model(estimate: "Estimate", model_class: "type[ModelClass]") -> "ModelClass":
    """Return `estimate` as a `model_class`."""
    from .deserialize import read_model

    data = serialize_estimate(estimate)
    data["scoring"]["root"] = estimate.covariance_factor.expand_all  # called on first use
    return read_model(data, model_class)


def serialize_estimate(estimate: "Estimate") -> "JsonObject":
    """Return the saved form of `estimate`."""
    terms = [
        [{"kind": "number", "column": name, "power": 1, "centre": center}]
        for name, center in zip(estimate.names, estimate.centers)
    ]
    return {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "response": {"kind": "levels", "column": estimate.target, "levels": []},
        "labels": format_classes(estimate.classes),
        "design": {"terms": [[]] + terms, "marks": {}},
        "fit": build_training_statistics(estimate),
        "scoring": {
            "root": estimate.covariance_factor,
            "means": [1.0] + estimate.means + [0.0],
            "slopes": estimate.coefficient_rows if any(estimate.centers) else [],
            "dependencies": list(map(list, estimate.constraints)),
        },
    }


def build_training_statistics(estimate: "Estimate") -> "JsonObject":
    """Return the section "fit" of the saved form."""
    terms = ["intercept"] + [
        "`intercept`" if name == "intercept" else name for name in estimate.names
    ]
    dropped = [terms[index] for index, _, _ in estimate.constraints]
    return {
        "model": "logistic",
        "method": "penalized" if estimate.l2 else "mle",
        "n_obs": estimate.row_count,
        "total_weight": float(estimate.row_count),
        "l2": estimate.l2,
        "standardize": estimate.l2 > 0,
        "log_likelihood": estimate.log_likelihood,
        "coefficients": _build_named_coefficients(estimate, terms, dropped),
        "dropped": dropped,
        "notes": [f"Dropped as constant or collinear: {', '.join(dropped)}."] if dropped else [],
    }


def _build_named_coefficients(
    estimate: "Estimate", terms: list[str], dropped: list[str]
) -> dict[str, float]:
    """Return the coefficients of the uncentered columns. A baseline class has none."""
    rows = estimate.coefficient_rows
    coefficients = {}
    for label, row in zip(format_classes(estimate.classes), rows):
        prefix = label + "/" if len(rows) > 1 else ""
        if prefix and row is rows[0] and not estimate.l2:
            continue
        uncentered_row = [row[0] - dot(row[1:], estimate.centers)] + row[1:]
        for term, b in zip(terms, uncentered_row):
            if term not in dropped:
                coefficients[prefix + term] = b
    return coefficients


def format_classes(classes: list[object]) -> list[str]:
    """Return the label of each class."""
    if all(isinstance(value, (str, int)) for value in classes):
        return list(map(str, classes))
    from .labels import format_label

    return list(map(format_label, classes))
