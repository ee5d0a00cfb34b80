"""Invalid entries, shapes and operands raise errors that name the cause and suggest a fix."""

import math

import pytest

from purelogit import DataError, Diagonal, Matrix, ShapeError, sigmoid
from purelogit.special import log_sigmoid
from tests.support.diagnostics import assert_raises_code

A = Matrix([[1, 2, 3], [4, 5, 6]])
NON_NUMBERS = ["1", b"1", None, 1j, [1], Matrix([[1]])]
NON_FINITE_NUMBERS = [math.nan, math.inf, -math.inf, 10**400]


@pytest.mark.parametrize(
    ("cell", "code"),
    [(cell, "not_a_number") for cell in NON_NUMBERS]
    + [(cell, "not_finite") for cell in NON_FINITE_NUMBERS],
    ids=lambda value: repr(value)[:20],
)
def test_invalid_entry_is_named(cell, code):
    with assert_raises_code(code) as caught:
        Matrix([[1, cell]])
    assert caught.value.diagnostic.details["name"] == "entry 1 of row 0"
    for build_vector in (Matrix.column, Diagonal):
        with assert_raises_code(code) as caught:
            build_vector([1, cell])
        assert caught.value.diagnostic.details["name"].startswith("entry 1 ")
    with pytest.raises(DataError):
        A.map(lambda x: cell)


@pytest.mark.parametrize("rows", ["12", 5, None, ["12"], [b"12"], [{1: 2}], [{1, 2}], [[1], 2]])
def test_rows_must_be_sequences(rows):
    with assert_raises_code("not_a_sequence"):
        Matrix(rows)


@pytest.mark.parametrize(
    ("operation", "code", "details"),
    [
        (lambda: Matrix([[1, 2], [3]]), "ragged_rows", {"expected": 2, "row": 1, "actual": 1}),
        (lambda: Matrix([1, 2]), "not_nested", {}),
        (lambda: Matrix([]), "empty_sequence", {}),
        (lambda: Matrix([[]]), "empty_sequence", {}),
        (lambda: Matrix.zeros(0, 2), "empty_matrix", {}),
        (lambda: A[1:1], "empty_matrix", {}),
        (lambda: Diagonal(A), "not_a_vector", {"shape": "2x3"}),
    ],
)
def test_invalid_shape_is_rejected(operation, code, details):
    with assert_raises_code(code, ShapeError) as caught:
        operation()
    assert details.items() <= caught.value.diagnostic.details.items()


@pytest.mark.parametrize(
    ("operation", "expected", "suggestion"),
    [
        (lambda: A @ A, ["multiply", "2x3", "2x3"], "A.T @ B"),
        (lambda: A + A.T, ["add", "2x3", "3x2"], "B.T"),
        (lambda: A - Matrix([[1, 2, 3]]), ["subtract", "2x3", "1x3"], "no broadcasting"),
        (lambda: A @ Diagonal([1, 2]), ["multiply", "2x3", "2x2"], ""),
        (lambda: Diagonal([1, 2, 3]) @ A, ["multiply", "3x3", "2x3"], "A @ B.T"),
        (lambda: Diagonal([1]) - Diagonal([1, 2]), ["subtract", "1x1", "2x2"], ""),
        (lambda: A.solve([1, 2]), ["solve with", "2x3", "2x1"], ""),
        (lambda: Matrix.identity(2).solve([1, 2, 3]), ["solve with", "2x2", "3x1"], ""),
    ],
)
def test_shape_mismatch_reports_both_shapes(operation, expected, suggestion):
    with assert_raises_code("shape_mismatch", ShapeError) as caught:
        operation()
    details = caught.value.diagnostic.details
    assert [details["operation"], details["left_shape"], details["right_shape"]] == expected
    assert suggestion in details["reason"]


@pytest.mark.parametrize(
    ("operation", "suggestion"),
    [
        (lambda: A * A, "A @ B"),
        (lambda: Diagonal([1, 2]) * A, "A @ B"),
        (lambda: A * Diagonal([1, 2, 3]), "A @ B"),
        (lambda: A + 1, "no broadcasting"),
        (lambda: 1 - A, "no broadcasting"),
        (lambda: A @ [1, 2, 3], r"Matrix\.column"),
        (lambda: [[1, 2]] @ A, r"Matrix\.column"),
        (lambda: A * "2", "real number"),
    ],
)
def test_invalid_operand_type_is_rejected(operation, suggestion):
    with pytest.raises(TypeError, match=suggestion):
        operation()


@pytest.mark.parametrize("key", [(2, 0), (0, 3), (-3, 0), 2, (0, 0, 0)])
def test_index_error_reports_the_shape(key):
    with pytest.raises(IndexError, match="2x3"):
        A[key]


def test_large_finite_entries_are_valid():
    large = Matrix([[1e308, 1e308]])
    assert (large - large / 2).flat == [5e307, 5e307]


@pytest.mark.parametrize(
    "operation",
    [lambda B: B + B, lambda B: 2 * B, lambda B: B @ B.T, lambda B: B.dot(B), lambda B: B / 0.1],
)
def test_overflowing_result_is_rejected(operation):
    with pytest.raises(OverflowError):
        operation(Matrix([[1e308, 1e308]]))


# What a student who knows NumPy might type, by the replacement that the error must suggest.
EXPRESSIONS_BY_SUGGESTION = {
    "y[i, 0]": [
        "y[0] == 1",
        "1.0 != y[0]",
        "y[0] in (0, 1)",
        "y[0] > 0.5",
        "0.5 >= y[0]",
        "[t for t in y if t]",
        "sum(y)",
        "1 - y[0]",
        "y[0] + 1",
        "float(y[0])",
        "round(w[0], 2)",
        "f'{w[0]:.2f}'",
        "y[0] * X[0, :]",
    ],
    "X[i, :]": ["2 * X[0]", "X[0] * 2", "X[0] + X[0]", "X[0] @ w", "X[0].dot(w)", "w + X[0]"],
    "X[[i for i, t in": ["X[y == 1]", "X[y != 0]", "X[y == y]", "X[[True]]", "X[y]", "X[[0], [0]]"],
    "A.map(": ["y > 0.5", "1 / y", "1 - y", "y ** 2", "abs(y)", "not y", "math.exp(X.hstack(y))"],
    "A.entrywise(B)": ["y * y", "X.hstack(y).dot(w)", "Diagonal([1, 2]).dot(Diagonal([1, 2]))"],
    "Matrix.column(values)": ["sigmoid([0, 1])", "log_sigmoid(y[0])"],
    "A.tolist()": ["w.__setitem__(0, 1)"],
}


@pytest.mark.parametrize("shape", [(1, 1), (3, 2)])
@pytest.mark.parametrize("suggestion", EXPRESSIONS_BY_SUGGESTION)
def test_numpy_idiom_raises_error_that_suggests_its_replacement(suggestion, shape):
    X = Matrix.ones(*shape)
    namespace = {"math": math, "sigmoid": sigmoid, "log_sigmoid": log_sigmoid, "Diagonal": Diagonal}
    namespace |= {"X": X, "y": X[:, 0], "w": X[0, :].T}
    for expression in EXPRESSIONS_BY_SUGGESTION[suggestion]:
        with pytest.raises((TypeError, ShapeError)) as caught:
            eval(expression, namespace)
        assert suggestion in str(caught.value), expression
