"""Choosing a baseline level or class against which the others are estimable.

The difference between two levels is estimable if their coefficients move equally along each
direction of the null space. That divides the levels into groups, and a baseline should belong to
the largest. The same holds for the classes of a multinomial model.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..core.factors import CategoricalFactor
from ..design.problem import Problem
from ..solvers.solution import Solution

COMPARED_DIGITS = 8  # the entries of a direction have rounding errors

# The nonzero entries of a level or class in the null space, each with what identifies it there.
type _Signature = frozenset[tuple[int, int, str]]


def suggest_baselines(problem: Problem, solution: Solution) -> dict[str, str]:
    """Return, by column, a baseline that makes more coefficients estimable than the current one."""
    baselines = {}
    for column, signatures, counts in _iter_columns(problem, solution):
        groups = defaultdict(list)
        for level, signature in signatures.items():
            groups[signature].append(level)
        # The current baseline's group is first, so it wins a tie.
        largest_group = max(groups.values(), key=len)
        if largest_group is not groups[frozenset()]:
            baselines[column] = max(largest_group, key=counts.__getitem__)
    return baselines


def _iter_columns(
    problem: Problem, solution: Solution
) -> Iterator[tuple[str, Mapping[str, _Signature], Mapping[str, float]]]:
    """Yield each column that has a baseline, with the signature and the rows of each level."""
    if problem.frame is None:  # arrays have no option to choose one
        return
    entries_by_column = defaultdict(list)
    entries_by_predictor = defaultdict(list)
    for m, direction in enumerate(solution.separation.null_space):
        for index, entry in direction.items():
            k, j = divmod(index, len(solution.coefficient_rows[0]))
            rounded_entry = f"{entry:.{COMPARED_DIGITS}g}"
            entries_by_column[j].append((m, k, rounded_entry))
            entries_by_predictor[k].append((m, j, rounded_entry))

    labels = problem.target.labels
    if problem.target.kind == "multinomial":
        signatures: dict[str, _Signature] = {labels[0]: frozenset()} | {
            label: frozenset(entries_by_predictor[k]) for k, label in enumerate(labels[1:])
        }
        counts = {label: problem.sample.y.count(k) for k, label in enumerate(labels)}
        yield problem.target.response.column, signatures, counts

    column_sums = problem.X.sum_columns(None)
    kept_columns = set(solution.kept_columns)
    for term in problem.design.terms:
        match term.factors:
            case [CategoricalFactor(baseline=str(baseline)) as factor]:
                columns = {
                    level: term.start + offset
                    for level, offset in factor.level_indices.items()
                    if term.start + offset in kept_columns
                }
                signatures = {baseline: frozenset()} | {
                    level: frozenset(entries_by_column[j]) for level, j in columns.items()
                }
                yield (
                    factor.column,
                    signatures,
                    {level: column_sums[j] for level, j in columns.items()},
                )
