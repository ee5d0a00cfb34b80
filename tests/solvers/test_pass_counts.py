"""Penalized fits stay within their budgets of products Hv, exact Hessians and fold setups."""

import random
from collections import Counter

import pytest

import purelogit
from purelogit.evaluation import tuning
from purelogit.solvers import penalized
from purelogit.solvers.objective import Loss
from tests.benchmarks.datasets import MixedTable, TextTable


def generate_columns(table, seed=1):
    header, *rows = table.generate_rows(seed)
    return {name: list(map(str, cells)) for name, cells in zip(header, zip(*rows))}


@pytest.fixture
def call_counts(monkeypatch):
    """Return the calls of two methods of `Loss`, by method name and the loss's row count."""
    counts = Counter()

    def count_calls(name):
        method = getattr(Loss, name)

        def call(loss, *args):
            counts[name, loss.observations.row_count] += 1
            return method(loss, *args)

        monkeypatch.setattr(Loss, name, call)

    count_calls("multiply_hessian")
    count_calls("compute_hessian")
    return counts


def test_ridge_with_many_classes_needs_few_products_and_no_hessian(call_counts):
    columns = generate_columns(MixedTable(600, 6, (5,), 20))
    purelogit.fit(columns, target="y", l2=1)
    assert 0 < call_counts["multiply_hessian", 600] <= 55
    assert not call_counts["compute_hessian", 600]


@pytest.mark.slow
@pytest.mark.parametrize("row_count", [600, 1100])
def test_ridge_with_many_classes_and_heavy_tails_falls_back_to_cholesky(row_count, call_counts):
    columns = generate_columns(MixedTable(row_count, 12, (5,), 12))
    generator = random.Random(1)
    for name in list(columns)[:12]:
        columns[name] = [generator.lognormvariate(0, 2.5) for _ in columns[name]]
    purelogit.fit(columns, target="y", l2=1)
    assert call_counts["multiply_hessian", row_count] < 2 * penalized.MIN_PRODUCT_LIMIT
    assert call_counts["compute_hessian", row_count] > 0


def test_ridge_on_text_needs_few_products(call_counts):
    purelogit.fit(generate_columns(TextTable(800, 2000)), target="y", text="text", l2=1)
    assert 0 < call_counts["multiply_hessian", 800] <= 55


def test_tuned_lasso_on_tall_table_repeats_no_fold_setup_or_exact_hessian(call_counts, monkeypatch):
    monkeypatch.delattr(tuning._Tuner, "extend_curve")
    purelogit.fit(generate_columns(MixedTable(6000, 4, (4,))), target="y", l1="auto")
    assert call_counts["compute_hessian", 6000] == 1
