"""Selecting the lesson's features, classes and rows from a table."""

from random import Random

import pytest

from purelogit import sigmoid
from purelogit.table_data import ColumnSelection
from purelogit.tables.sources import table_from
from purelogit.teaching.lesson.lesson_data import select_lesson_data
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.paths import TWO_CLASSES

THREE_CLASSES = {
    "sex": ["m", "f"] * 3,
    "celsius": [1, 2, 4, 3, 6, 5],
    "fahrenheit": [32 + 1.8 * celsius for celsius in [1, 2, 4, 3, 6, 5]],
    "constant": [1] * 6,
    "y": list("aabbcc"),
}


def select_data(columns, **selection):
    return select_lesson_data(table_from(columns), ColumnSelection(**selection))


def test_default_features_skip_constants_and_row_counters():
    columns = {"id": [1, 2, 3, 4], "k": [7] * 4, "s": list("abab"), "u": [3, 1, 2, 5]}
    columns |= {"v": [0, 4, 1, 1], "w": [1, 0, 2, 2], "y": [0, 1, 1, 0]}
    data, notes = select_data(columns)
    assert list(data.features) == ["u", "v"]
    assert notes[0].code == "default_features"
    assert "features" in get_suggested_options(notes[0])


def test_consecutive_integers_are_a_feature_if_there_is_no_alternative():
    hours = list(range(1, 41))
    data, _ = select_data({"hours": hours, "y": [int(h + h * 7 % 13 > 26) for h in hours]})
    assert list(data.features) == ["hours"]


def test_binary_column_supplements_single_numeric_column():
    data, notes = select_data({"s": list("nynyy"), "age": [3, 1, 2, 5, 9], "y": [0, 1, 1, 0, 1]})
    assert list(data.features) == ["age", "s[y]"]
    assert data.features["s[y]"] == [0, 1, 0, 1, 1]
    assert notes == []


def test_large_table_is_subsampled_with_a_note():
    random = Random(0)
    x_values = [random.gauss(0, 1) for _ in range(20_000)]
    labels = [random.random() < sigmoid(x) for x in x_values]
    data, notes = select_data({"x": x_values, "y": labels})
    assert len(data.y) == 400
    assert notes[0].details == {"sample_size": 400, "row_count": 20_000}


def test_selected_positive_class_and_categorical_feature_are_encoded():
    data, _ = select_data(THREE_CLASSES, features=["sex"], positive="a")
    assert data.features == {"sex[m]": [1, 0] * 3}
    assert data.y == [1, 1, 0, 0, 0, 0]
    assert data.labels == ["not a", "a"]


@pytest.mark.parametrize("redundant", ["fahrenheit", "constant"])
def test_last_class_is_positive_and_redundant_feature_is_dropped(redundant):
    data, notes = select_data(THREE_CLASSES, features=["celsius", redundant])
    assert list(data.features) == ["celsius"]
    assert [note.code for note in notes] == ["one_vs_rest", "redundant_feature"]
    assert notes[0].details["label"] == "c"
    assert notes[1].details["name"] == redundant


@pytest.mark.parametrize(
    ("columns", "selection", "code"),
    [
        ({"x": [1, 2], "y": [1, 1]}, {}, "single_class"),
        ({"x": [1, 2, 4], "y": [0.1, 0.2, 0.3]}, {}, "singleton_class"),
        ({"x": [1, 2], "y": [0, 1]}, {"positive": "7"}, "unknown_level"),
        ({"x": [1, 2], "y": [0, 1]}, {"features": ["y"]}, "target_reused"),
        ({"x": [1, 2, None, None], "y": [None, None, 1, 0]}, {}, "no_complete_rows"),
        ({"x": [1e200, 2], "y": [0, 1]}, {}, "feature_scale_out_of_range"),
        ({"x": list("abc"), "y": [0, 1, 1]}, {}, "no_usable_feature"),
    ],
)
def test_unsuitable_table_is_rejected(columns, selection, code):
    with assert_raises_code(code):
        select_data(columns, **selection)


@pytest.mark.parametrize(
    ("columns", "features", "suggested_options"),
    [
        ({"x": list("abcd"), "y": [0, 1, 1, 0]}, ["x"], {}),
        (dict.fromkeys("abcy", (0, 1)), ["a", "b", "c"], {"features": ["a", "b"]}),
    ],
)
def test_more_than_two_encoded_features_are_rejected(columns, features, suggested_options):
    with assert_raises_code("too_many_features") as caught:
        select_data(columns, features=features)
    assert get_suggested_options(caught.value.diagnostic) == suggested_options


def test_larger_learning_rate_is_equivalent_to_repeated_rows():
    data, _ = select_data(TWO_CLASSES)
    repeated = data.take_rows(list(range(100)) * 10)
    expected = repeated.run_gradient_ascent(0.001, 5).get_weights()
    assert data.run_gradient_ascent(0.01, 5).get_weights() == pytest.approx(expected)
