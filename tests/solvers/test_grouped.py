"""The ordinal and the conditional loss, against their definitions and finite differences."""

import math
import random
from functools import partial
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.core.cholesky import expand_symmetric
from purelogit.linalg import row_differences
from purelogit.linalg.column_groups import CodedColumns, DenseColumn
from purelogit.linalg.column_matrix import BLOCK_ROWS, ColumnMatrix
from purelogit.solvers import solve
from purelogit.solvers.conditional import Conditional, compute_conditional_loss
from purelogit.solvers.flip_counts import FlipCounts
from purelogit.solvers.objective import Loss, Observations
from purelogit.solvers.ordinal import Ordinal
from purelogit.solvers.single_choice import SingleChoice
from tests.support.approximation import differentiate
from tests.support.design_matrices import dot, generate_uniform
from tests.support.diagnostics import fit_quietly
from tests.support.grouped_data import (
    compute_enumerated_loss,
    compute_ordinal_loss,
    generate_ordinal_rows,
    generate_strata,
)

approx = partial(pytest.approx, rel=1e-9, abs=1e-9)
seeds = st.integers(0, 10**6)
slopes = st.lists(st.floats(-1, 1), min_size=4, max_size=4)
shapes = st.integers(1, 6).flatmap(lambda size: st.tuples(st.just(size), st.integers(0, size)))


def build_observations(rows, seed):
    """Return an intercept, x1, x2 and two levels of g, with an offset and weights by stratum."""
    rng = random.Random(seed)
    groups = [
        DenseColumn(0, [1.0] * len(rows)),
        DenseColumn(1, [row["x1"] for row in rows]),
        DenseColumn(2, [row["x2"] / 4 for row in rows]),
        CodedColumns([{"a": -1, "b": 3, "c": 4}[row["g"]] for row in rows]),
    ]
    strata = [row["s"] for row in rows] if "s" in rows[0] else ()
    return Observations(
        ColumnMatrix(len(rows), 5, groups),
        [row["y"] for row in rows],
        weights=[0.5 + index % 3 for index in strata or range(len(rows))],
        offset=[rng.uniform(-1, 1) for _ in rows],
        groups=strata,
    )


def compute_scores(observations, beta):
    return [eta + offset for eta, offset in zip(observations.X.matvec(beta), observations.offset)]


def check_derivatives(loss, beta, seed):
    """Check the gradient, the Hessian and its products along a random direction."""
    direction = generate_uniform(len(beta), seed)
    point = loss.evaluate(beta)
    expected = differentiate(lambda at: [loss.evaluate(at).value], beta, direction)
    assert [dot(point.gradient, direction)] == expected

    expected = differentiate(lambda at: loss.evaluate(at).gradient, beta, direction)
    H = expand_symmetric(loss.compute_hessian(point))
    assert [dot(row, direction) for row in H] == expected
    assert loss.multiply_hessian(point, direction) == expected


def build_ordinal_case(seed, slopes, widths, row_count=8):
    """Return the loss, its β, and the value that the definition gives."""
    thresholds = [sum(widths[:k]) - 1.0 for k in range(len(widths) + 1)]
    family = Ordinal(len(thresholds) + 1)
    observations = build_observations(
        generate_ordinal_rows(seed, row_count, len(thresholds) + 1), seed
    )
    scores = compute_scores(observations, [0.0, *slopes])
    expected = compute_ordinal_loss(scores, observations.y, thresholds, observations.weights)
    return (
        Loss(family, family.arrange(observations).observations),
        [0.0, *slopes, *thresholds],
        expected,
    )


def build_conditional_case(seed, slopes, shapes):
    """Return the loss, its β, and the value that enumeration gives."""
    observations = build_observations(generate_strata(seed, shapes), seed)
    scores = compute_scores(observations, [0.0, *slopes])
    _, y, weights, _, _, strata, *_ = observations
    loss = Loss(Conditional(), Conditional().arrange(observations).observations)
    return loss, [0.0, *slopes], compute_enumerated_loss(scores, y, strata, weights)


@given(seeds, slopes, st.lists(st.floats(0.2, 3), max_size=3))
def test_ordinal_loss_matches_definition_and_derivatives_match_finite_differences(
    seed, slopes, widths
):
    loss, beta, expected = build_ordinal_case(seed, slopes, widths)
    assert loss.evaluate(beta).value == approx(expected)
    check_derivatives(loss, beta, seed)


@pytest.mark.parametrize("max_expanded_columns", [0, 8], ids=["sparse", "dense"])
@given(seeds, slopes, st.lists(shapes, max_size=3))
def test_conditional_loss_matches_enumeration_and_derivatives_match_finite_differences(
    max_expanded_columns, seed, slopes, shapes
):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(row_differences, "MAX_EXPANDED_COLUMNS_PER_LAYER", max_expanded_columns)
        loss, beta, expected = build_conditional_case(seed, slopes, [(5, 2), *shapes * 4])
    assert loss.evaluate(beta).value == approx(expected)
    check_derivatives(loss, beta, seed)


@pytest.mark.parametrize("max_expanded_columns", [0, 8], ids=["sparse", "dense"])
def test_single_choice_derivatives_match_finite_differences(monkeypatch, max_expanded_columns):
    monkeypatch.setattr(row_differences, "MAX_EXPANDED_COLUMNS_PER_LAYER", max_expanded_columns)
    shapes = [(2, 1), (5, 1), (4, 3), (12, 1)] * 3
    loss, beta, expected = build_conditional_case(0, [0.5, -0.3, 0.2, 0.1], shapes)
    assert bool(loss.observations.X.compressed_groups) == (max_expanded_columns == 0)
    assert loss.evaluate(beta).value == approx(expected)
    check_derivatives(loss, beta, 0)


def test_blocks_of_rows_never_split_a_group():
    slopes = [0.5, -0.3, 0.2, 0.1]
    cases = [
        build_ordinal_case(1, slopes, [1.0, 0.5], row_count=BLOCK_ROWS),
        build_conditional_case(1, slopes, [(7, 1), (5, 3), (3, 2)] * (BLOCK_ROWS // 7)),
    ]
    for loss, beta, expected in cases:
        assert loss.evaluate(beta).value == approx(expected)


def test_sample_of_rows_holds_whole_strata():
    loss, _, _ = build_conditional_case(1, [0.0] * 4, [(5, 1)] * 200)
    rows = loss.observations.sample_rows(200)
    sampled_strata = {loss.observations.groups[i] for i in rows}
    assert len(rows) == 5 * len(sampled_strata) == pytest.approx(200, rel=0.2)


def test_sample_of_rows_holds_both_rows_of_rare_ordinal_class():
    y = [0, 2] * 300
    y[7] = 1
    rows = Ordinal(3).arrange(Observations(ColumnMatrix.build_intercept(600), y)).observations
    assert rows.take_rows(rows.sample_rows(60)).sources.count(7) == 2


def test_unordered_thresholds_have_infinite_loss():
    loss, beta, _ = build_ordinal_case(0, [0.0] * 4, [1.0])
    assert loss.evaluate([*beta[:-2], 1.0, 1.0]).value == math.inf
    assert loss.evaluate([*beta[:-2], 900.0, -900.0]).value == math.inf


@given(st.integers(0, 1), st.lists(st.floats(-30, 30), min_size=12, max_size=12))
def test_single_choice_equals_recursion(first_label, eta):
    labels = [first_label] + [1 - first_label] * 3
    actual, expected = SingleChoice(labels, eta), FlipCounts(labels, eta)
    v = [math.cos(i) for i in range(len(eta))]
    assert actual.compute_losses() == approx(expected.compute_losses())
    assert actual.compute_derivatives() == approx(expected.compute_derivatives())
    assert actual.multiply_earlier_rows(v) == approx(expected.multiply_earlier_rows(v))
    assert actual.multiply_later_rows(v) == approx(expected.multiply_later_rows(v))


@pytest.mark.parametrize(
    ("size", "event_count"), [(3000, 2), pytest.param(1400, 700, marks=pytest.mark.slow)]
)
def test_large_stratum_neither_overflows_nor_underflows(size, event_count):
    y = [1] * event_count + [0] * (size - event_count)
    loss, equal_loss = compute_conditional_loss([1e4] * size, y, [0] * size)
    assert loss == equal_loss == approx(math.log(math.comb(size, event_count)))


def test_conditional_loss_is_accurate_at_extreme_scores():
    scores = [5000.0, 4000.0, -3000.0, -5000.0]
    assert compute_conditional_loss(scores, [0, 0, 1, 1], [0] * 4)[0] == approx(17000.0)
    assert compute_conditional_loss(scores, [0, 0, 1, 0], [0] * 4)[0] == approx(8000.0)
    chosen = SingleChoice([1, 0, 0], [100.0, 0.0, 0.0])
    assert chosen.compute_losses() == pytest.approx([2 * math.exp(-100)], rel=1e-9, abs=0)
    assert chosen.compute_derivatives()[0] == pytest.approx(-2 * math.exp(-100), rel=1e-9, abs=0)
    separated = FlipCounts([1, 1, 0, 0], [100.0, 100.0, 0.0, 0.0])
    assert separated.compute_losses() == pytest.approx([4 * math.exp(-100)], rel=1e-9, abs=0)
    assert separated.compute_derivatives() == pytest.approx(
        [sign * 2 * math.exp(-100) for sign in (-1, -1, 1, 1)], rel=1e-9, abs=0
    )


@pytest.mark.parametrize("event_count", [2, 3])
def test_curvature_of_saturated_direction_exceeds_rounding_error_of_gradient(event_count):
    y = [1] * event_count + [0] * 4
    is_first_row = [1.0] + [0.0] * (len(y) - 1)
    X = ColumnMatrix.from_columns(len(y), [[1.0] * len(y), is_first_row])
    offset = generate_uniform(len(y), 0)
    rows = Conditional().arrange(Observations(X, y, offset=offset, groups=[0] * len(y)))
    loss = Loss(Conditional(), rows.observations)
    point = loss.evaluate([0.0, 80.0])
    assert loss.compute_hessian(point)[1][1] > abs(point.gradient[1])


@pytest.mark.parametrize(
    ("family", "rows", "options"),
    [
        (Ordinal, generate_ordinal_rows(0, 150, 3), {"model": "ordinal"}),
        (Conditional, generate_strata(0, [(4, 1), (5, 2)] * 30), {"strata": "s"}),
    ],
    ids=["ordinal", "conditional"],
)
@pytest.mark.parametrize("flagged_label", [0, 1])
def test_plain_separation_saves_one_search_and_changes_no_result(
    monkeypatch, family, rows, options, flagged_label
):
    label = flagged_label * max(row["y"] for row in rows)
    rows = [row | {"flag": int(row["y"] == label and i % 5 == 0)} for i, row in enumerate(rows)]
    search_minimum = Mock(wraps=solve.search_minimum)
    monkeypatch.setattr(solve, "search_minimum", search_minimum)
    fit = partial(fit_quietly, rows, formula="y ~ x1 + x2 + flag", **options)
    model = fit()
    search_count = search_minimum.call_count

    monkeypatch.setattr(family, "is_plainly_separated", lambda self, problem: False)
    assert model.separated == ["flag"]
    assert model.coefficients == approx(fit().coefficients)
    assert search_minimum.call_count - search_count == search_count + 1
