"""The vector of a model's parameters: its coefficient rows, concatenated, then any thresholds."""

from __future__ import annotations

from ..core.centering import Recentering
from ..core.model import Model
from ..core.type_aliases import Vector
from ..solvers.solution import GROUPED_KINDS


def list_parameter_names(model: Model) -> list[str]:
    """Return the name of each entry of the vector, including those that are not estimated."""
    names = [prefix + name for prefix in model.class_prefixes for name in model.design.names]
    return names + model.threshold_names


def recenter_parameters(recentering: Recentering, parameters: Vector, kind: str) -> list[float]:
    """Return the `parameters` of a model of this `kind` in the design of `recentering`."""
    if kind not in GROUPED_KINDS:
        return recentering.convert_coefficients(parameters)
    # Such a model has no intercept. Any thresholds absorb its shift instead.
    column_count = len(recentering.design.names)
    shift, *slopes = recentering.convert_coefficients(parameters[:column_count])
    return [0.0, *slopes, *(threshold - shift for threshold in parameters[column_count:])]
