"""Matrix and Diagonal: construction, immutability, memory use and display."""

import copy
import json
import math
import pickle
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import pytest

from purelogit import Diagonal, Matrix

A = Matrix([[1, 2, 3], [4, 5, 6]])


def test_constructor_accepts_any_iterable_of_real_numbers():
    row = (x for x in [Fraction(1, 2), Decimal("1.5"), True])
    assert repr(Matrix([row, range(3)])) == "Matrix([[0.5, 1.5, 1.0], [0.0, 1.0, 2.0]])"
    assert Matrix(A) == Fraction(1, 2) * (A + A) == A


def test_equality_requires_a_matrix_of_the_same_shape():
    assert A != A.tolist()  # noqa: SIM300  (it is Matrix's operator that is under test)
    assert Matrix([[1, 2]]) != Matrix([[1], [2]])


@pytest.mark.external
def test_constructor_accepts_arrays_and_data_frames():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(A.tolist())
    assert Matrix(frame) == Matrix(frame.to_numpy()) == A
    assert Matrix.column(frame[0]) == A[:, 0]
    assert frame.to_numpy()[0, 1] * A == 2 * A


@pytest.mark.external
def test_numpy_indices_and_conversion_to_array():
    numpy = pytest.importorskip("numpy")
    B = Matrix([[3, 4], [1, 2]])
    assert B[numpy.array([1, 0])] == B[::-1]
    assert B[numpy.int64(1), 0] == 1
    assert numpy.array(B).tolist() == numpy.array(list(B)).tolist() == B.tolist()
    with pytest.raises(TypeError, match="where y is 1"):
        B[numpy.array([True, False])]


def test_matrix_shares_no_list_with_its_caller():
    rows = [[1.0, 2.0]]
    values = [1.0, 2.0]
    B = Matrix(rows)
    column = Matrix.column(values)
    D = Diagonal(values)
    rows[0][0] = values[0] = B.tolist()[0][0] = B.flat[0] = 9.0
    alias = B
    alias += B
    assert B.flat == column.flat == [D[0, 0], D[1, 1]] == [1.0, 2.0]


def test_assignment_is_rejected():
    with pytest.raises(TypeError):
        A[0, 0] = 9
    with pytest.raises(AttributeError):
        A.shape = (2, 1)


@pytest.mark.parametrize("B", [A, A.T, Diagonal([1, 2])])
def test_pickle_and_deepcopy_round_trip(B):
    assert pickle.loads(pickle.dumps(B)) == copy.deepcopy(B) == B


def test_row_compares_and_hashes_as_a_tuple():
    B = Matrix([[3, 4], [1, 2]])
    first, second = B
    assert isinstance(first, tuple)
    assert first == B[0] == (3.0, 4.0) != second
    assert sorted(B) == [second, first]
    assert first >= (3,)
    assert first not in (None, "text")
    assert {(3, 4): "value"}[first] == "value"


def test_row_concatenates_and_unpacks_as_a_tuple():
    row = Matrix([[3, 4]])[0]
    assert (0, *row, 5) == (0,) + row + (5,) == (0,) + (row + (5,))  # noqa: RUF005
    assert math.hypot(*row) == 5
    cells = [0.0]
    cells += row
    assert cells == [0, 3, 4]


def test_row_serializes_as_a_tuple():
    B = Matrix([[3, 4], [1, 2]])
    assert f"{B[0]}" == "(3.0, 4.0)"
    assert json.dumps(B[0]) == "[3.0, 4.0]"
    assert json.loads(json.dumps(list(B), indent=1)) == B.tolist()
    assert pickle.loads(pickle.dumps(B[0])) == B[0]


def test_diagonal_operations_use_linear_memory():
    n = 3000
    X = Matrix([[1, i] for i in range(n)])
    tracemalloc.start()
    D = Diagonal(range(1, n + 1))
    recomputed_diagonal = (D @ D + D - D @ D).T.map(abs)
    results = [
        recomputed_diagonal == D,
        hash(recomputed_diagonal) == hash(D),
        (X.T @ D @ X)[0, 0],
        D.solve(X)[1, 1],
    ]
    displayed = repr(D) + D._repr_html_()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert results == [True, True, n * (n + 1) / 2, 0.5]
    assert peak_bytes < 1000 * n  # the dense form would take 24,000 bytes a row
    assert len(displayed) < 2000


def test_html_has_a_cell_for_each_entry():
    assert A._repr_html_().count("<td>") == 6
    assert "<tr><td>4</td><td>5</td><td>6</td></tr>" in A._repr_html_()


def test_repr_aligns_columns_and_omits_middle_rows():
    assert repr(Diagonal([1, 2])) == "Diagonal([1.0, 2.0])"
    lines = repr(Matrix([[i, -10 * i] for i in range(100)])).splitlines()
    assert lines[0] == "Matrix([[ 0.0,    0.0],"
    assert lines[4:6] == ["        ...,", "        [96.0, -960.0],"]
    assert lines[-1] == "        [99.0, -990.0]])  # 100x2"
