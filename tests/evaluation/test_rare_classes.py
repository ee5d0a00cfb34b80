"""Folds of an ordinal model merge a class that some training set would lack."""

import pytest

from purelogit.design.problem import build_table_problem
from purelogit.evaluation.folds import assign_folds
from purelogit.evaluation.rare_classes import merge_rare_classes
from purelogit.options import FitOptions, parse_options
from tests.support.diagnostics import fit_quietly, get_note_codes
from tests.support.tables import read_data


def build_columns(y):
    return {"x": [label + (7 * i) % 5 for i, label in enumerate(y)], "y": y}


def merge_classes(columns, **options):
    fit_options = parse_options(FitOptions, {"model": "ordinal", **options})
    problem = build_table_problem(read_data(columns), fit_options)
    return merge_rare_classes(problem, assign_folds(problem, 3, seed=0))


@pytest.mark.parametrize(
    ("y", "labels", "expected_y"),
    [
        ([1, 1, 2, 2, 3, 3], ["1", "2", "3"], [0, 0, 1, 1, 2, 2]),
        ([1, 2, 2, 3, 3], ["1 to 2", "3"], [0, 0, 0, 1, 1]),
        ([1, 1, 2, 2, 3], ["1", "2 to 3"], [0, 0, 1, 1, 1]),
        ([1, 2, 3, 4, 5], ["1 to 2", "3 to 5"], [0, 0, 1, 1, 1]),
        ([1, 1, 1, 2], ["1", "2"], [0, 0, 0, 1]),
    ],
)
def test_adjacent_classes_merge_until_each_is_in_two_folds(y, labels, expected_y):
    merged = merge_classes(build_columns(y))
    assert (merged.target.labels, merged.sample.y) == (labels, expected_y)


def test_class_of_one_cluster_is_merged():
    columns = {"site": list("abcabcccc")} | build_columns([1, 1, 1, 2, 2, 2, 3, 3, 3])
    assert merge_classes(columns, cluster="site").target.labels == ["1", "2 to 3"]


def test_cross_validation_scores_every_row_and_the_fit_keeps_every_class():
    model = fit_quietly(build_columns([1, 2, 3] * 10 + [4]), model="ordinal", cv=3)
    assert (model.classes, model.cv["n_obs"]) == ([1, 2, 3, 4], 31)
    assert "merged_classes" in get_note_codes(model)


def test_penalty_is_tuned_although_every_class_has_one_row():
    model = fit_quietly(build_columns(list(range(20))), model="ordinal", l2="auto")
    assert len(model.classes) == 20
    assert model.coefficients["x"] > 0
