"""Notes that explain the solver's findings in terms of the user's columns and levels."""

from __future__ import annotations

__lazy_modules__ = ["purelogit.design.strata", "purelogit.inference.baselines"]

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from .core.errors import DataError, Diagnostic, Option
from .core.factors import CategoricalFactor, NumericFactor
from .core.labels import format_label
from .core.scoring import build_class_prefixes
from .core.terms import Term
from .core.type_aliases import Vector
from .design.model_frame import ModelFrame
from .design.problem import Problem
from .design.response import Sample
from .design.strata import find_varying_columns
from .diagnostics import format_list
from .inference.baselines import suggest_baselines
from .inference.covariance import (
    count_coefficients,
    count_estimable_dimensions,
    select_overlapping_sample,
)
from .linalg.kernels import estimate_quartiles
from .solvers.basis import Combination
from .solvers.solution import Method, SeparationStatus, Solution

MAX_LISTED_CAUSES = 6
SEPARATION_DESCRIPTIONS = {
    SeparationStatus.COMPLETE: "completely separated",
    SeparationStatus.QUASI_COMPLETE: "quasi-completely separated",
    SeparationStatus.NUMERICAL: "separated to within rounding error",
}


class SeparationCause(NamedTuple):
    """Observations that lack a class, and a `description` such as "always 1 where site is c"."""

    observations: Sequence[int]
    description: str


def describe_separation(problem: Problem, solution: Solution) -> Diagnostic:
    """Return the note that names the separated terms, and the levels or ranges responsible."""
    infinite_columns = {j for _, j in solution.separation.infinite_coefficients}
    terms = [
        term
        for term in problem.design.terms
        if term.factors and not infinite_columns.isdisjoint(range(term.start, term.stop))
    ]
    names = _list_separated_names(problem, solution, terms)
    return Diagnostic(
        "separation",
        "The classes are {description}: {cause}. {consequence} For prediction, tune an L2 penalty "
        "with {l2}, or use {auto}.",
        Option("l2", "auto"),
        Option("auto", True),
        status=solution.separation.status,
        description=SEPARATION_DESCRIPTIONS[solution.separation.status],
        cause=_explain_separation(problem, solution.separation.status, terms),
        terms=format_list(names),
        consequence=_describe_consequence(problem, solution, format_list(names)),
    )


def describe_imputation(problem: Problem) -> Diagnostic:
    """Return the note that a fit with imputed values reports no inference."""
    return Diagnostic(
        "imputed_values",
        "Missing values of {columns} were imputed, so this fit is for prediction. It has no "
        "standard errors, tests or intervals, because an imputed confounder is only partly "
        "adjusted for, which can make a term with no effect look significant. For those, fit the "
        "complete rows, without {impute}.",
        Option("impute", True),
        columns=format_list(problem.imputed_columns),
    )


def describe_dependencies(problem: Problem, solution: Solution) -> list[Diagnostic]:
    """Return the notes on the dropped columns: those constant within strata, and collinear ones.

    Raise DataError if one is a power that is collinear only because of rounding error.
    """
    combinations = dict(solution.dependencies)
    notes = []
    if problem.sample.strata is not None:
        constant_columns = {j for j, columns in combinations.items() if columns.keys() <= {0, j}}
        if constant_columns:
            notes.append(_describe_stratum_constants(problem, constant_columns))
        combinations = {j: combinations[j] for j in combinations if j not in constant_columns}
    if combinations:
        _check_dropped_powers(problem, combinations)
        notes.append(_describe_collinear_columns(problem, combinations))
    return notes


def describe_penalized_constants(problem: Problem) -> list[Diagnostic]:
    """Return the note on the terms of a penalized conditional fit that vary in no stratum.

    The solver reports no dependencies for such a fit, in which these coefficients stay at 0.
    """
    frame = problem.frame
    if frame is None or frame.sample.strata is None:
        return []
    cells_by_name = {name: frame.columns.get_cells(name) for name in problem.design.columns}
    varying_names = find_varying_columns(frame.sample, cells_by_name)
    constant_columns = {
        j
        for term in problem.design.terms
        if term.factors and varying_names.isdisjoint(factor.column for factor in term.factors)
        for j in range(term.start, term.stop)
    }
    return [_describe_stratum_constants(problem, constant_columns)] if constant_columns else []


def describe_cluster_count(problem: Problem, solution: Solution) -> list[Diagnostic]:
    """Return a note if sandwich errors rest on no more clusters than there are coefficients.

    Without clusters, the strata of a conditional model take their place.
    """
    sample = select_overlapping_sample(problem, solution)
    cluster_count = _count_units(sample)
    coefficient_count = count_estimable_dimensions(solution)
    if cluster_count is None or cluster_count > coefficient_count or problem.imputed_columns:
        return []
    units = "strata" if sample.clusters is None else "clusters"
    note = Diagnostic(
        "too_few_clusters",
        "{column} has only {cluster_count} {units} for {coefficient_count} coefficients, so "
        "the {errors} standard errors may be far too small.",
        column=sample.roles.cluster or sample.roles.strata,
        cluster_count=cluster_count,
        units=units if sample.strata is None else f"{units} with both outcomes",
        coefficient_count=coefficient_count,
        errors="robust" if sample.clusters is None else "clustered",
    )
    return [note]


def _count_units(sample: Sample) -> int | None:
    """Return the number of clusters in `sample`, or else of strata and their copies, or None."""
    if sample.clusters is not None:
        return len(sample.clusters.levels)
    if sample.strata is None:
        return None
    if sample.frequency_weights is None or sample.weights_repeat_rows:
        return len(sample.strata.levels)
    count_by_stratum = dict(zip(sample.strata.codes, sample.frequency_weights))
    return math.ceil(sum(count_by_stratum.values()))


def _describe_stratum_constants(problem: Problem, columns: Set[int]) -> Diagnostic:
    """Return the note on the dropped `columns` of a conditional model that no stratum varies in."""
    names = [
        name for term in problem.design.terms for name in _name_columns(problem, term, columns)
    ]
    return Diagnostic(
        "constant_within_strata",
        "Dropped {names}, which {verb} constant within every stratum of {strata} that has both "
        "outcomes. The strata already adjust for such a term, and only its interactions with "
        "terms that vary can be estimated.",
        names=format_list(names),
        verb="is" if len(names) == 1 else "are",
        strata=problem.sample.roles.strata,
    )


def _describe_collinear_columns(
    problem: Problem, combinations: Mapping[int, Combination]
) -> Diagnostic:
    """Return the note that names each dropped column and the columns that determine it."""
    names = problem.design.names
    descriptions = []
    for dropped_column, combination in combinations.items():
        other_names = [names[j] for j in sorted(combination) if j != dropped_column]
        if not other_names:
            reason = "is 0 in every row"
        elif other_names == ["intercept"]:
            reason = "is constant"
        else:
            scope = "" if problem.sample.strata is None else " within strata"
            reason = f"is collinear{scope} with {format_list(other_names)}"
        descriptions.append(f"{names[dropped_column]}, which {reason}")
    return Diagnostic(
        "dropped_columns", "Dropped {columns}.", columns=format_list(descriptions, separator="; ")
    )


def _name_columns(problem: Problem, term: Term, columns: Set[int]) -> list[str]:
    """Return the names of the term's `columns`, or its label if it has several and they are all."""
    selected = [j for j in range(term.start, term.stop) if j in columns]
    if len(selected) > 1 and len(selected) == term.stop - term.start:
        return [term.label]
    return [problem.design.names[j] for j in selected]


def _list_separated_names(problem: Problem, solution: Solution, terms: list[Term]) -> list[str]:
    """Return the names of the infinite coefficients, with their class unless all are alike."""
    predictor_count = len(solution.coefficient_rows)
    names_by_predictor = []
    for k in range(predictor_count):
        columns = {j for predictor, j in solution.separated_coefficients if predictor == k}
        # If the reference level has one class, every other level is infinite: the term is named.
        names_by_predictor.append(
            [name for term in terms for name in _name_columns(problem, term, columns)]
        )
    if names_by_predictor.count(names_by_predictor[0]) == predictor_count:
        return names_by_predictor[0]
    prefixes = build_class_prefixes(problem.target.labels)[1:]
    return [prefix + name for prefix, names in zip(prefixes, names_by_predictor) for name in names]


def _describe_consequence(problem: Problem, solution: Solution, terms: str) -> Diagnostic:
    """Return the sentences on what separation does to `terms`, and on any better baselines."""
    if solution.method is Method.FIRTH:
        return Diagnostic(
            "suggestion",
            "The maximum-likelihood effect of {terms} is infinite, so these are Firth's estimates. "
            "Interpret its sign, not its magnitude.",
            terms=terms,
        )
    undetermined = solution.undetermined_coefficients
    has_estimable_term = len(undetermined) < count_coefficients(solution)
    suggestion: Diagnostic | str = ""
    if baselines := suggest_baselines(problem, solution):
        suggestion = Diagnostic(
            "suggestion",
            " A baseline is separated: {baseline} compares the others with one that is not.",
            Option("baseline", baselines),
        )
    return Diagnostic(
        "suggestion",
        "There is no finite estimate or standard error for {terms}, and the value shown serves "
        "only to predict.{others}{suggestion}",
        terms=terms,
        others=" The other estimates are unaffected." if has_estimable_term else "",
        suggestion=suggestion,
    )


def _explain_separation(problem: Problem, status: SeparationStatus, terms: list[Term]) -> str:
    """Return a clause that says how `terms` separate the classes, with the largest causes first."""
    if status is SeparationStatus.NUMERICAL:
        return "they overlap only in outlying rows, whose probabilities round to 0 or 1"

    if problem.sample.roles.is_grouped:
        subject = "a trial"
        class_names = ["a failure", "a success"]
    else:
        subject = problem.target.response.column
        class_names = problem.target.labels

    counted_causes = []
    for term in terms:
        for cause in _find_causes(problem, term, class_names):
            row_count = len({problem.sample.source_rows[i] for i in cause.observations})
            counted_causes.append((row_count, cause.description))
    if not counted_causes:
        columns = {factor.column for term in terms for factor in term.factors}
        scope = "" if problem.sample.strata is None else " within strata"
        if len(columns) > 1:
            return f"a combination of columns separates them{scope}, though no single column does"
        return f"{columns.pop()} alone separates them{scope}"

    counted_causes.sort(key=lambda cause: (-cause[0], cause[1]))
    clauses = [
        f"{subject} is {description} ({row_count:,} {'row' if row_count == 1 else 'rows'})"
        for row_count, description in counted_causes
    ]
    return format_list(clauses, MAX_LISTED_CAUSES, "; ")


def _find_causes(problem: Problem, term: Term, class_names: list[str]) -> Iterator[SeparationCause]:
    """Yield the levels or the ranges of `term` that lack a class."""
    is_categorical = all(isinstance(factor, CategoricalFactor) for factor in term.factors)
    if problem.sample.strata is not None:
        yield from _find_columns_ordered_in_strata(problem, term, class_names[1])
    elif is_categorical and problem.frame is not None:
        yield from _find_levels_without_class(problem.frame, term, class_names)
    elif term.stop - term.start == 1 and problem.design.has_intercept:
        name = problem.design.names[term.start]
        values = problem.X.get_column(term.start)
        yield from _find_single_class_ranges(
            name, values, problem.sample.class_indices, class_names
        )


def _find_levels_without_class(
    frame: ModelFrame, term: Term, class_names: list[str]
) -> Iterator[SeparationCause]:
    """Yield each combination of the term's levels in which some class never occurs."""
    columns = [frame.columns.categorical[factor.column] for factor in term.factors]
    observations_by_codes = defaultdict(list)
    for i, codes in enumerate(zip(*(column.codes for column in columns))):
        observations_by_codes[codes].append(i)

    y = frame.sample.class_indices
    for codes, observations in observations_by_codes.items():
        observed_classes = {y[i] for i in observations}
        if len(observed_classes) == len(class_names):
            continue
        # An ordinal level has one coefficient, which only an extreme class can make infinite.
        if frame.target.kind == "ordinal" and observed_classes not in ({0}, {len(class_names) - 1}):
            continue
        if len(observed_classes) == 1:
            outcome = f"always {class_names[observed_classes.pop()]}"
        else:
            absent_names = [name for k, name in enumerate(class_names) if k not in observed_classes]
            outcome = " and ".join(f"never {name}" for name in absent_names)
        condition = " and ".join(
            f"{factor.column} is {column.levels[code] if code >= 0 else 'missing'}"
            for factor, column, code in zip(term.factors, columns, codes)
        )
        yield SeparationCause(observations, f"{outcome} where {condition}")


def _find_columns_ordered_in_strata(
    problem: Problem, term: Term, event_name: str
) -> Iterator[SeparationCause]:
    """Yield each column of `term` whose highest, or lowest, values are events in every stratum."""
    sample = problem.sample
    assert sample.strata is not None
    rows_by_stratum = defaultdict[int, tuple[list[int], list[int]]](lambda: ([], []))
    for i, (code, outcome) in enumerate(zip(sample.strata.codes, sample.class_indices)):
        rows_by_stratum[code][outcome].append(i)
    informative_strata = [rows for rows in rows_by_stratum.values() if all(rows)]

    for j in range(term.start, term.stop):
        values = problem.X.get_column(j)
        varying_strata = [
            (non_events, events)
            for non_events, events in informative_strata
            if len({values[i] for i in non_events + events}) > 1
        ]
        for sign, extreme in ((1, "highest"), (-1, "lowest")):
            if varying_strata and all(
                min(sign * values[i] for i in events) >= max(sign * values[i] for i in non_events)
                for non_events, events in varying_strata
            ):
                observations = [
                    i for non_events, events in varying_strata for i in non_events + events
                ]
                name = problem.design.names[j]
                description = (
                    f"{event_name} at the {extreme} {name} of every stratum in which it varies"
                )
                yield SeparationCause(observations, description)


def _find_single_class_ranges(
    name: str, values: Vector, y: Sequence[int], class_names: list[str]
) -> Iterator[SeparationCause]:
    """Yield each end of the range of `values` that a threshold assigns to a single class."""
    values_by_class: list[list[float]] = [[] for _ in class_names]
    for x, label in zip(values, y):
        values_by_class[label].append(x)
    extremes = [(min(class_values), max(class_values)) for class_values in values_by_class]
    directions = [(1, "at least", "above"), (-1, "at most", "below")]
    for k, class_name in enumerate(class_names):
        for sign, inclusive_relation, exclusive_relation in directions:
            class_min = min(sign * x for x in extremes[k])
            others_max = max(sign * x for pair in extremes[:k] + extremes[k + 1 :] for x in pair)
            if class_min < others_max:
                continue
            if observations := [i for i, x in enumerate(values) if sign * x > others_max]:
                relation = exclusive_relation if class_min == others_max else inclusive_relation
                bound = format_label(sign * class_min)
                description = f"{class_name} wherever {name} is {relation} {bound}"
                yield SeparationCause(observations, description)


def _check_dropped_powers(problem: Problem, combinations: Mapping[int, Combination]) -> None:
    """Raise DataError for a power that only rounding error makes collinear with lower powers."""
    for term in problem.design.terms:
        if len(term.factors) != 1 or term.start not in combinations:
            continue
        factor = term.factors[0]
        if not isinstance(factor, NumericFactor) or factor.power == 1:
            continue
        involves_other_column = any(
            other.start <= j < other.stop
            for other in problem.design.terms
            if any(other_factor.column != factor.column for other_factor in other.factors)
            for j in combinations[term.start]
        )
        values = [x for x in problem.numeric_values[factor.column] if not math.isnan(x)]
        # With no more distinct values than its degree, a power really is collinear.
        if involves_other_column or len(set(values)) <= factor.power:
            continue
        _, median, _ = estimate_quartiles(values)
        raise DataError(
            "power_lost_to_rounding",
            "{term} is lost to rounding error, because the spread of {column} is small relative "
            "to its mean. Center the column in each power, as in {centered_term}",
            term=term.label,
            column=factor.column,
            centered_term=f"I(({factor.column}-{format_label(float(round(median)))})^{factor.power})",
        )
