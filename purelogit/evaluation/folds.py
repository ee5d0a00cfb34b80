"""Assigning observations to the folds of cross-validation: stratified by class, or by time.

The assignment depends only on the data and the seed, so it is the same on every platform.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.design.strata", "purelogit.evaluation.periods", "random"]

from collections.abc import Sequence
from itertools import islice
from math import ceil, inf, isnan
from random import Random
from typing import NamedTuple, Protocol

from ..core.errors import Diagnostic, Option
from ..core.random_numbers import generate_random_integers
from ..core.type_aliases import Vector
from ..design.problem import Problem
from ..design.response import FoldGroups, Sample
from ..design.strata import find_informative_strata, find_varying_row
from ..linalg.kernels import sum_by_code, take_items
from ..options import FitOptions
from .periods import find_period_starts

DISCARDED_RANDOM_COUNT = 3  # the generator's first outputs are similar for similar seeds
# A count is shuffled copy by copy up to the greater of these limits: its equal part of the first,
# or the second. A larger count is divided by binomial draws, whose time does not depend on it.
MAX_SHUFFLED_COPIES = 50_000
MAX_SHUFFLED_COPIES_PER_ROW = 10
# Of the groups that have rows both before a period and in it, this fraction is held out.
HELD_OUT_GROUP_FRACTION = 1 / 3


class Subset(NamedTuple):
    """Some of a problem's observations. `counts` replace their frequency weights, unless None."""

    indices: list[int]
    counts: list[float] | None = None


class Split(NamedTuple):
    """The observations that one fold trains on, and those that it is scored on."""

    training: Subset
    held_out: Subset


class Folds(Protocol):
    """A sequence of splits, each built on demand."""

    @property
    def fold_count(self) -> int:
        """The number of splits."""

    def split(self, fold: int) -> Split:
        """Return the split that holds out `fold`, which counts from 0."""


class _WholeObservationFolds(NamedTuple):
    """Folds that each hold an observation entirely or not at all."""

    fold_count: int
    fold_by_observation: list[int]

    def split(self, fold: int) -> Split:
        """Return the split that holds out `fold`."""
        training = [i for i, other in enumerate(self.fold_by_observation) if other != fold]
        held_out = [i for i, other in enumerate(self.fold_by_observation) if other == fold]
        return Split(Subset(training), Subset(held_out))


class _DividedCountFolds(NamedTuple):
    """Folds that each hold some of the copies that an observation's frequency weight counts."""

    fold_count: int
    frequency_weights: Vector
    copy_counts_by_fold: list[list[int]]

    def split(self, fold: int) -> Split:
        """Return the split that holds out `fold`."""
        held_out = self.copy_counts_by_fold[fold]
        training = [ceil(total) - count for total, count in zip(self.frequency_weights, held_out)]
        return Split(self._select_copies(training), self._select_copies(held_out))

    def _select_copies(self, copy_counts: list[int]) -> Subset:
        """Return the subset of these copies. Those of a fractional count share it equally."""
        totals = self.frequency_weights
        indices = [i for i, count in enumerate(copy_counts) if count]
        return Subset(indices, [totals[i] / ceil(totals[i]) * copy_counts[i] for i in indices])


class _WholeStratumFolds(NamedTuple):
    """Folds of observations that follow from `stratum_folds`, whose items are whole strata."""

    stratum_folds: Folds
    stratum_codes: Sequence[int]

    @property
    def fold_count(self) -> int:
        """The number of splits."""
        return self.stratum_folds.fold_count

    def split(self, fold: int) -> Split:
        """Return the split that holds out `fold`."""
        return Split(*map(self._select_observations, self.stratum_folds.split(fold)))

    def _select_observations(self, strata: Subset) -> Subset:
        """Return the observations of `strata`. Each takes the count of its stratum, if any."""
        selected_codes = set(strata.indices)
        indices = [i for i, code in enumerate(self.stratum_codes) if code in selected_codes]
        if strata.counts is None:
            return Subset(indices)
        count_by_code = dict(zip(strata.indices, strata.counts))
        return Subset(indices, [count_by_code[self.stratum_codes[i]] for i in indices])


class ForwardFolds(NamedTuple):
    """Folds that each hold out one period, and train on the observations before it.

    A period lasts from its entry in `starts` until the next. An observation whose time is NaN is
    in no split. None of the `groups`, if they are given, is on both sides of a split.
    """

    starts: list[float]
    times: Vector
    groups: Sequence[int] | None
    seed: int

    @property
    def fold_count(self) -> int:
        """The number of splits."""
        return len(self.starts)

    def split(self, fold: int) -> Split:
        """Return the split that holds out the period `fold`."""
        start, stop, *_ = *self.starts[fold:], inf
        training = [i for i, time in enumerate(self.times) if time < start]
        held_out = [i for i, time in enumerate(self.times) if start <= time < stop]
        groups = self.groups
        if groups is not None:
            # Giving every such group to one side would leave nothing of a panel for the other.
            shared = sorted({groups[i] for i in training} & {groups[i] for i in held_out})
            shuffled = sorted(zip(_draw_sort_keys(len(shared), self.seed + fold), shared))
            count = round(HELD_OUT_GROUP_FRACTION * len(shared))
            held_out_groups = {group for _, group in shuffled[:count]}
            training_groups = set(shared) - held_out_groups
            training = [i for i in training if groups[i] not in held_out_groups]
            held_out = [i for i in held_out if groups[i] not in training_groups]
        return Split(Subset(training), Subset(held_out))


def assign_folds(problem: Problem, max_fold_count: int, seed: int) -> Folds:
    """Return `max_fold_count` folds, or fewer if there are fewer independent units than that.

    If the sample has times, the folds go forward, unless no period can be held out, as when all
    the rows of a training set have one time. Otherwise they are random.

    Trials and counts are separate observations, so they are divided among the folds. A cluster
    or a stratum stays in one fold, as does each of the `fold_groups`, and a row with its sampling
    weight.
    """
    sample = problem.sample
    if sample.times is not None:
        forward_folds = assign_forward_folds(problem, max_fold_count, seed)
        if forward_folds.fold_count:
            return forward_folds
    if sample.strata is not None:
        codes = sample.strata.codes
        return _WholeStratumFolds(_assign_strata(sample, codes, max_fold_count, seed), codes)
    classes = sample.class_indices if problem.target.labels else [0] * sample.observation_count
    groups = sample.fold_groups or sample.clusters
    if groups is not None:
        return _assign_groups(groups.codes, classes, sample.weights, max_fold_count, seed)
    if sample.frequency_weights is not None:
        return _divide_counts(sample.frequency_weights, classes, max_fold_count, seed)
    fold_count = min(max_fold_count, len(classes))
    return _WholeObservationFolds(fold_count, _assign_round_robin(classes, fold_count, seed))


def assign_forward_folds(problem: Problem, max_fold_count: int, seed: int) -> ForwardFolds:
    """Return up to `max_fold_count` folds by the times of `problem`. There may be none."""
    sample = problem.sample
    assert sample.times is not None
    starts = find_period_starts(problem, max_fold_count)
    folds = ForwardFolds(starts, sample.times.values, _select_forward_groups(sample), seed)
    if folds.groups is None:
        return folds
    # A period whose only group must stay in training joins the one before it.
    return folds._replace(
        starts=[start for fold, start in enumerate(starts) if folds.split(fold).held_out.indices]
    )


def draw_multinomial(total: int, weights: Sequence[int], generator: Random) -> list[int]:
    """Return how many of `total` items each part gets, at random in proportion to its weight."""
    remaining_weight = sum(weights)
    parts = []
    for weight in weights:
        parts.append(generator.binomialvariate(total, weight / remaining_weight))
        total -= parts[-1]
        remaining_weight -= weight
    return parts


def describe_folds(problem: Problem, options: FitOptions) -> list[Diagnostic]:
    """Return the notes on how the folds or the resamples group, order or omit rows."""
    sample = problem.sample
    groups = sample.fold_groups
    if sample.times is not None:
        return _describe_forward_folds(problem, options)
    if groups is None:
        return []
    if options.uses_folds:
        return [_describe_fold_groups(groups)]
    note = Diagnostic(
        "grouped_resamples",
        "The bootstrap draws rows with the same {values} together, because they are not "
        "independent. To group them by another column, use {cluster}.",
        Option("cluster"),
        values=groups.identifier or "features",
    )
    return [note]


def _describe_forward_folds(problem: Problem, options: FitOptions) -> list[Diagnostic]:
    sample = problem.sample
    assert sample.times is not None
    notes = []
    rows = [row for row, time in zip(sample.source_rows, sample.times.values) if isnan(time)]
    if rows:
        note = Diagnostic(
            "missing_times",
            "Column {name} is missing in {row_count} of the rows. The model is fitted to them too, "
            "but they are in no fold.",
            row_count=len(set(rows)),
            name=sample.times.name,
        )
        notes.append(note)
    folds = assign_forward_folds(problem, options.cv or 1, options.seed)
    if not folds.fold_count:
        note = Diagnostic(
            "random_tuning_folds",
            "The penalty was tuned on random folds, because no value of {name} has rows of every "
            "class before it and rows to hold out from it on.",
            name=sample.times.name,
        )
        notes.append(note)
    elif folds.groups is not None:
        notes += _describe_forward_groups(sample, folds)
    return notes


def _select_forward_groups(sample: Sample) -> Sequence[int] | None:
    """Return the codes of the groups that must not be on both sides of a forward split.

    Predicting the later rows of a known customer is a model's normal use, so a repeated identifier
    forms groups only if it determines the outcome, which an earlier row would then leak.
    """
    groups = sample.fold_groups
    if groups is None:
        return None if sample.clusters is None else sample.clusters.codes
    if groups.identifier is not None and find_varying_row(groups.codes, sample.y) is not None:
        return None
    return groups.codes


def _describe_forward_groups(sample: Sample, folds: ForwardFolds) -> list[Diagnostic]:
    """Return a note on copied rows, or on the groups that have several times, if there are any."""
    groups = sample.fold_groups
    if groups is not None and groups.identifier is None:
        return [_describe_fold_groups(groups)]
    if folds.groups is None or find_varying_row(folds.groups, folds.times) is None:
        return []
    note = Diagnostic(
        "groups_span_times",
        "The folds measure predictions for a new {name}, because {reason}. Of those with rows both "
        "before a period and in it, a third are only held out, and the others only trained on.",
        name=sample.roles.cluster if groups is None else groups.identifier,
        reason="it is the cluster" if groups is None else "all the rows of each have one outcome",
    )
    return [note]


def _describe_fold_groups(groups: FoldGroups) -> Diagnostic:
    """Return the note on the rows that the folds keep together, although no option says so."""
    if groups.identifier is not None:
        return Diagnostic(
            "grouped_folds",
            "Rows with the same {name} stay in one fold, so cross-validation measures predictions "
            "for a new {name}. To group them by another column, use {cluster}.",
            Option("cluster"),
            name=groups.identifier,
        )
    return Diagnostic(
        "duplicate_rows",
        "{repeat_count} of the {row_count} rows repeat an earlier row, more than the frequencies "
        "of their values explain. The copies of a row stay in one fold of cross-validation, but "
        "the fit counts each of them.",
        repeat_count=len(groups.codes) - len(set(groups.codes)),
        row_count=len(groups.codes),
    )


def _assign_strata(sample: Sample, codes: Sequence[int], max_fold_count: int, seed: int) -> Folds:
    """Return folds whose items are the strata, by code, balanced in those with both outcomes.

    Only such a stratum can be scored, so there are no more folds than can each have one.
    """
    informative_codes = find_informative_strata(codes, sample.y)
    row_by_code = {code: row for row, code in enumerate(codes)}
    rows = [row_by_code[code] for code in range(len(row_by_code))]
    is_informative = [code in informative_codes for code in range(len(rows))]

    if (groups := sample.fold_groups or sample.clusters) is not None:
        group_codes = take_items(groups.codes, rows)
        informative_groups = {group_codes[code] for code in informative_codes}
        is_group_informative = [group in informative_groups for group in group_codes]
        # The size of a group is its number of informative strata, or of all if it has none.
        weights = [
            1.0 if is_informative[code] or not is_group_informative[code] else 0.0
            for code in range(len(rows))
        ]
        fold_count = min(max_fold_count, len(informative_groups))
        return _assign_groups(group_codes, is_group_informative, weights, fold_count, seed)
    if sample.frequency_weights is not None and not sample.weights_repeat_rows:
        counts = take_items(sample.frequency_weights, rows)
        fold_count = min(max_fold_count, sum(ceil(counts[code]) for code in informative_codes))
        return _divide_counts(counts, is_informative, fold_count, seed)
    fold_count = min(max_fold_count, len(informative_codes))
    return _WholeObservationFolds(fold_count, _assign_round_robin(is_informative, fold_count, seed))


def _assign_round_robin(classes: Sequence[int], fold_count: int, seed: int) -> list[int]:
    """Return the fold of each item. The folds take turns, in random order within each class."""
    order = sorted(range(len(classes)), key=_draw_sort_keys(len(classes), seed).__getitem__)
    order.sort(key=classes.__getitem__)  # two stable sorts are faster than one of pairs
    folds = [0] * len(classes)
    for position, index in enumerate(order):
        folds[index] = position % fold_count
    return folds


def _divide_counts(counts: Vector, classes: Sequence[int], max_fold_count: int, seed: int) -> Folds:
    """Return folds that divide each of the `counts` at random, as they would the repeated rows.

    Equal parts would make each held-out set a replica of its training set, and reward overfitting.
    """
    copy_counts = list(map(ceil, counts))
    fold_count = min(max_fold_count, sum(copy_counts))
    max_shuffled_count = max(MAX_SHUFFLED_COPIES // len(counts), MAX_SHUFFLED_COPIES_PER_ROW)
    copy_counts_by_fold = [[0] * len(counts) for _ in range(fold_count)]

    generator = Random(seed)
    shuffled_copies = []
    for i, count in enumerate(copy_counts):
        if count <= max_shuffled_count:
            shuffled_copies += [i] * count
        else:
            for fold, part in enumerate(draw_multinomial(count, [1] * fold_count, generator)):
                copy_counts_by_fold[fold][i] = part

    folds = _assign_round_robin([classes[i] for i in shuffled_copies], fold_count, seed)
    for i, fold in zip(shuffled_copies, folds):
        copy_counts_by_fold[fold][i] += 1
    return _DividedCountFolds(fold_count, counts, copy_counts_by_fold)


def _assign_groups(
    groups: Sequence[int],
    classes: Sequence[int],
    weights: Vector | None,
    max_fold_count: int,
    seed: int,
) -> Folds:
    """Return folds that keep each group whole, and balance the classes greedily.

    A group's main class is the one of which it holds the largest fraction. In decreasing order
    of weight, each group goes to the fold that has the least of its main class so far.
    """
    weights = weights or [1.0] * len(groups)
    class_weights = sum_by_code(classes, weights, max(classes) + 1)
    fractions_by_group = {group: [0.0] * len(class_weights) for group in sorted(set(groups))}
    for group, class_index, weight in zip(groups, classes, weights):
        fractions_by_group[group][class_index] += weight / class_weights[class_index]

    group_weights = sum_by_code(groups, weights, max(groups) + 1)
    random_keys = dict(zip(fractions_by_group, _draw_sort_keys(len(fractions_by_group), seed)))
    order = sorted(fractions_by_group, key=lambda g: (-group_weights[g], random_keys[g]))

    fold_count = min(max_fold_count, len(order))
    fold_fractions_by_class = [[0.0] * fold_count for _ in class_weights]
    group_counts = [0] * fold_count  # which break ties, so that no fold stays empty
    fold_by_group = {}
    for group in order:
        fractions = fractions_by_group[group]
        main_class = fractions.index(max(fractions))
        _, _, fold = min(zip(fold_fractions_by_class[main_class], group_counts, range(fold_count)))
        fold_by_group[group] = fold
        group_counts[fold] += 1
        for class_index, fraction in enumerate(fractions):
            fold_fractions_by_class[class_index][fold] += fraction
    return _WholeObservationFolds(fold_count, [fold_by_group[group] for group in groups])


def _draw_sort_keys(count: int, seed: int) -> list[int]:
    start = DISCARDED_RANDOM_COUNT
    return list(islice(generate_random_integers(seed), start, start + count))
