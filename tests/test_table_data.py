"""`load_matrices`: the layouts of course files, the kinds of target, and a second file."""

import pickle

import pytest

import purelogit
from purelogit import FitWarning, Matrix, load_matrices, textbook
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.paths import PENGUINS

ROWS = [[0.5, 2.25], [-1.5, 3.0], [4.0, -0.75], [2.5, 1.5]]
EXPECTED = (Matrix([[1, *row] for row in ROWS]), Matrix.column([0, 1, 1, 0]))
TRAINING = {"dose": [1, 2, 3] * 2, "site": list("aabbcc"), "kind": list("uvwuvw")}


def write_rows(path, rows, delimiter=",", cell_format="{}"):
    lines = [delimiter.join(map(cell_format.format, row)) + "\n" for row in rows]
    path.write_text("".join(lines))
    return path


@pytest.mark.parametrize("classes", [(0, 1), (-1, 1), (1, 2)])
@pytest.mark.parametrize(
    "layout", [(",", "{}"), ("\t", "{:.6f}"), (" ", "{}"), ("", "{:16.7e}")], ids=repr
)
def test_headerless_data_in_one_file_or_two(layout, classes, tmp_path):
    labels = [[classes[int(k)]] for k in EXPECTED[1].flat]
    both = write_rows(tmp_path / "all.txt", [x + y for x, y in zip(ROWS, labels)], *layout)
    assert load_matrices(both) == EXPECTED

    features_path = write_rows(tmp_path / "x.txt", ROWS, *layout)
    data = load_matrices(features_path, labels=write_rows(tmp_path / "y.txt", labels, *layout))
    assert data == EXPECTED
    assert (data.names, data.classes) == (["x1", "x2", "label"], list(map(str, classes)))


def test_missing_value_in_either_table_drops_the_row_from_both():
    with pytest.warns(FitWarning):
        X, y = load_matrices(
            {"x": [1, None, 3, 4, 5, 6]}, labels={"y": ["a", "a", None, "b", "a", "b"]}
        )
    assert (X[:, 1].flat, y.flat) == ([1, 4, 5, 6], [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("labels", "code"),
    [
        ({"y": [0, 1, 1]}, "label_table_mismatch"),
        ({"y": [0, 1], "z": [0, 1]}, "label_table_mismatch"),
        ({"label": [0, 1]}, "duplicate_target"),
    ],
)
def test_labels_that_do_not_fit_the_features_are_rejected(labels, code):
    with assert_raises_code(code):
        load_matrices({"label": [3, 5]}, labels=labels)


def test_matrices_are_those_that_fit_uses():
    options = {"target": "sex", "exclude": "island", "categorical": "year", "positive": "female"}
    with pytest.warns(FitWarning, match="11 of 344"):
        data = load_matrices(PENGUINS, **options)
    with pytest.warns(FitWarning):
        coefficients = purelogit.fit(PENGUINS, **options).coefficients
    assert data.names == [*list(coefficients)[1:], "sex"]
    assert data.classes == ["male", "female"]
    weights = textbook.newton(*data, tol=1e-9).weights
    assert weights.flat == pytest.approx(list(coefficients.values()), rel=1e-6)


def test_three_classes_are_one_hot_and_constant_features_are_kept():
    data = load_matrices({"blank": [0] * 6, "x": [3, 1, 4, 1, 5, 9], "y": [10, 1, 2] * 2})
    assert data[0][0] == (1, 0, 3)
    assert data[1] == Matrix.identity(3)[[2, 0, 1] * 2]
    assert pickle.loads(pickle.dumps(data)).classes == ["1", "2", "10"]


@pytest.mark.parametrize(
    ("values", "options"),
    [([i * 2.5 for i in range(25)], {}), ([0.1, 0.5, 0.7], {}), ([2, 4, 7], {"model": "linear"})],
)
def test_numeric_target_keeps_its_values(values, options):
    data = load_matrices({"x": [i % 2 for i in range(len(values))], "y": values}, **options)
    assert (data[1].flat, data.classes) == (values, [])


def test_many_numbered_classes_can_be_declared_categorical():
    _, Y = load_matrices({"x": [0.5, 1.5] * 26, "y": [*range(26)] * 2}, categorical="y")
    assert Y.shape == (52, 26)


def test_error_suggests_only_options_of_load_matrices():
    with assert_raises_code("singleton_class") as caught:
        load_matrices({"x": [1, 5, 3], "y": [2, 4, 7]})
    options = get_suggested_options(caught.value.diagnostic)
    assert options == {"target": None, "features": None, "model": "linear"}


def test_like_shares_the_columns_levels_and_classes():
    test = load_matrices({"kind": ["v"], "site": ["c"], "dose": [7]}, like=load_matrices(TRAINING))
    assert test == (Matrix([[1, 7, 0, 1]]), Matrix([[0, 1, 0]]))


def test_like_shares_the_number_format(tmp_path):
    (tmp_path / "train.csv").write_text("x;y\n1,5;0\n2,25;1\n")
    (tmp_path / "test.csv").write_text("x;y\n1,250;1\n")
    training = load_matrices(tmp_path / "train.csv")
    assert load_matrices(tmp_path / "test.csv", like=training)[0].flat == [1, 1.25]


@pytest.mark.parametrize(
    ("change", "options", "code"),
    [
        ({"site": ["d"] * 6}, {}, "unseen_level"),
        ({"kind": ["z"] * 6}, {}, "unseen_class"),
        ({}, {"positive": "u"}, "conflicting_options"),
    ],
)
def test_like_rejects_what_training_did_not_have(change, options, code):
    with assert_raises_code(code):
        load_matrices(TRAINING | change, like=load_matrices(TRAINING), **options)


@pytest.mark.parametrize("labels", [["2021-03", "2021-04"], ["1", "more"], ["10%", "20%"]])
def test_target_of_two_labels_is_two_classes(labels):
    matrices = load_matrices({"dose": [1, 2, 3, 4], "y": labels * 2})
    assert (matrices[1], matrices.classes) == (Matrix.column([0, 1, 0, 1]), labels)
