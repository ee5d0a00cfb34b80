"""The options that an ordinal or a conditional model rejects, each with its reason.

The specification checks them, because a formula can also give strata or omit the intercept.
"""

from __future__ import annotations

from ..core.errors import DataError, Diagnostic, Option
from ..options import FitOptions, ModelType, make_conflict_error


def check_ordinal_conflicts(
    options: FitOptions, *, has_intercept: bool, has_target_baseline: bool
) -> None:
    """Raise DataError for a request that an ordinal model cannot support."""
    model = Option("model", "ordinal")
    if options.positive is not None or has_target_baseline:
        option = Option("baseline" if has_target_baseline else "positive")
        reason = Diagnostic(
            "use_order",
            "its target has no reference class. To rank the classes, use {order}",
            Option("order"),
        )
        raise make_conflict_error(option, model, reason)
    if options.trials is not None:
        reason = Diagnostic(
            "use_weights",
            "trials have two outcomes. For a table of counts by class, use {weights}",
            Option("weights"),
        )
        raise make_conflict_error(Option("trials"), model, reason)
    if options.firth:
        raise _make_firth_error(model)
    if not has_intercept:
        raise DataError(
            "ordinal_without_intercept",
            "the thresholds of {model} are its intercepts, and it needs them all: remove "
            "{no_intercept}, or the formula's - 1 or + 0",
            model,
            Option("no_intercept", True),
        )


def check_strata_conflicts(options: FitOptions, name: str) -> None:
    """Raise DataError for an option that conflicts with the strata in the column `name`."""
    strata = Diagnostic("strata", "the strata of {name}", name=name)
    if options.model in (ModelType.LINEAR, ModelType.ORDINAL):
        reason = Diagnostic(
            "use_cluster",
            "the conditional likelihood is that of a binary outcome. For correlated rows, use "
            "{cluster}",
            Option("cluster", name),
        )
        raise make_conflict_error(Option("model", options.model.value), strata, reason)
    if options.firth:
        raise _make_firth_error(strata)


def _make_firth_error(model: Option | Diagnostic) -> DataError:
    reason = Diagnostic(
        "use_profile_intervals",
        "Firth's penalty is implemented only for the binary and multinomial likelihoods. For "
        "separated data, use {ci}, or {l2} to predict",
        Option("ci", "profile"),
        Option("l2", "auto"),
    )
    return make_conflict_error(Option("firth", True), model, reason)
