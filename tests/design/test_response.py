"""The classes of a target, and the options that select them."""

import pytest
from pytest import approx

import purelogit
from tests.support.diagnostics import assert_raises_code


@pytest.mark.parametrize(
    "labels",
    [
        ("36 months", "60 months"),
        ("$5", "$7"),
        ("0%", "100%"),
        ("0", "yes"),
        ("2020-01-01", "2021-01-01"),
    ],
)
def test_two_labels_are_two_classes_whatever_they_look_like(labels):
    table = {"x": [0, 0, 0, 1, 1, 1], "y": [labels[k] for k in (0, 0, 1, 0, 1, 1)]}
    model = purelogit.fit(table)
    assert model.labels == list(labels)
    assert model.probability({"x": 1}) == approx(2 / 3)
    assert purelogit.evaluate(model, table)["confusion"] == [[2, 1], [1, 2]]


@pytest.mark.parametrize("positive", [0, False, 1])
def test_positive_is_rejected_with_cbind(positive):
    table = {"x": [0, 1], "yes": [1, 3], "no": [3, 1]}
    with assert_raises_code("conflicting_options"):
        purelogit.fit(table, formula="cbind(yes, no) ~ x", positive=positive)
