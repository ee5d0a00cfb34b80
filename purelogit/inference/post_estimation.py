"""The statistics that the options `tests`, `margins` and `checks` request."""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.inference.group_influence",
    "purelogit.inference.influence",
    "purelogit.inference.marginal_effects",
    "purelogit.inference.proportional_odds",
    "purelogit.inference.term_tests",
    "purelogit.inference.variance_inflation",
]

from collections.abc import Sequence

from ..core.errors import Diagnostic
from ..core.model import Model
from ..core.terms import Term
from ..core.type_aliases import JsonObject
from ..design.problem import Problem
from ..options import FitOptions
from ..parallel import SERIAL, Workers
from ..solvers.solution import Method, Minimum, Solution
from .covariance import Covariance, count_estimable_dimensions, select_overlapping_sample
from .group_influence import find_influential_groups
from .influence import find_influential_rows
from .marginal_effects import compute_marginal_effects
from .proportional_odds import run_proportional_odds_test
from .term_tests import run_term_tests
from .variance_inflation import compute_variance_inflation


def run_post_estimation(
    problem: Problem,
    solution: Solution,
    covariance: Covariance | None,
    model: Model,
    options: FitOptions,
    workers: Workers = SERIAL,
) -> tuple[dict[str, object], list[Diagnostic]]:
    """Return the requested statistics, and a note for each that the data do not determine.

    `model` holds the fit's parameters, coefficient statistics and goodness of fit.
    """
    # The scorer omits the terms that were dropped entirely, and holds the offset after X's columns.
    terms = [
        term for term in model.scorer.terms if term.factors and term.start < problem.X.column_count
    ]
    statistics: dict[str, object] = {}
    notes: list[Diagnostic] = []

    if options.margins:
        assert problem.frame is not None, "only a table has marginal effects"
        margin_statistics, margin_notes = compute_marginal_effects(
            problem.frame, solution, model, terms
        )
        statistics |= margin_statistics
        notes += margin_notes
    if not (options.tests or options.checks):
        return statistics, notes

    is_separated = solution.method is Method.PRIOR
    if covariance is None or not (is_separated or any(covariance.variances)):
        note = Diagnostic(
            "exact_fit", "The fit is exact, so it has no standard errors for tests or checks."
        )
        return statistics, [*notes, note]
    if options.checks:
        check_statistics, check_notes = _run_checks(problem, solution, model, terms)
        statistics |= check_statistics
        notes += check_notes
    if options.tests and not model.imputed:
        test_statistics, test_notes = run_term_tests(problem, solution, covariance, terms, workers)
        statistics |= test_statistics
        notes += test_notes
    return statistics, notes


def _run_checks(
    problem: Problem, solution: Solution, model: Model, terms: list[Term]
) -> tuple[dict[str, object], list[Diagnostic]]:
    """Return the variance inflation, the influence, any test of proportional odds, and notes."""
    # Centering an interaction gives a coefficient to a term that was dropped, which has no check.
    kept_columns = set(solution.kept_columns)
    kept_terms = [term for term in terms if _has_any_column(term, kept_columns)]
    inflation_factors: dict[str, float | None] = dict.fromkeys(term.label for term in kept_terms)
    statistics: dict[str, object] = {"vif": inflation_factors, "influential": []}
    if solution.minimum is not None and count_estimable_dimensions(solution):
        undetermined = {j for _, j in solution.undetermined_coefficients}
        estimable_terms = [term for term in kept_terms if not _has_any_column(term, undetermined)]
        inflation_factors.update(compute_variance_inflation(solution.minimum, estimable_terms))
        statistics["influential"] = _find_influential_units(
            problem, solution, solution.minimum, model
        )
    if model.kind != "ordinal":
        return statistics, []
    test_statistics, notes = run_proportional_odds_test(problem, solution, kept_terms)
    return statistics | test_statistics, notes


def _has_any_column(term: Term, columns: set[int]) -> bool:
    return not columns.isdisjoint(range(term.start, term.stop))


def _find_influential_units(
    problem: Problem, solution: Solution, minimum: Minimum, model: Model
) -> Sequence[JsonObject]:
    """Return the most influential of the overlapping rows or strata."""
    dimension = count_estimable_dimensions(solution)
    if minimum.objective.observations.groups:
        return find_influential_groups(problem.sample, minimum, dimension)
    sample = select_overlapping_sample(problem, solution)
    dispersion = (model.residual_sd or 1.0) ** 2
    return find_influential_rows(sample, minimum, dimension, dispersion)
