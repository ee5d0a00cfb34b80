"""The checks give NumPy arrays to functions that need them, and read arrays that they return."""

import pytest
from hypothesis import given

from purelogit import Matrix, textbook
from purelogit.strategies import logistic_problems, softmax_problems
from purelogit.testing import (
    PropertyError,
    assert_close,
    check_gradient,
    check_hessian,
    check_predictor,
    check_step,
    check_trainer,
)

pytestmark = pytest.mark.external

PROBLEM = [[1, 2], [1, -1], [1, 0.5]], [1, 1, 0], [0.5, -0.25]


@pytest.fixture(autouse=True, scope="module")
def import_numpy():
    global np
    np = pytest.importorskip("numpy")


def compute_sigmoid(z):
    return 1 / (1 + np.exp(-z))


def take_step(X, y, w, alpha):
    return w + alpha * X.T @ (y - compute_sigmoid(X @ w))


def compute_log_likelihood(X, y, w):
    """Return a number for vectors, and a 1×1 array for columns."""
    z = X @ w
    return y.T @ z - np.logaddexp(0, z).sum()


def train_on_arrays(X, y, weights=None):
    A = np.hstack([np.ones((X.shape[0], 1)), X])
    weights = np.ones(y.shape) if weights is None else weights
    beta = np.zeros(A.shape[1])
    for _ in range(20):
        p = compute_sigmoid(A @ beta)
        beta += np.linalg.solve((A.T * weights * p * (1 - p)) @ A, A.T @ (weights * (y - p)))
    return beta


@pytest.mark.parametrize("objective", [compute_log_likelihood, textbook.log_likelihood])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_step_receives_arrays_of_the_given_shapes(objective, shape):
    X, y, w = map(np.array, PROBLEM)
    problem = X, y.reshape(shape), w.reshape(shape)

    def take_checked_step(*arguments):
        assert [array.shape for array in arguments[:3]] == [array.shape for array in problem]
        return take_step(*arguments)

    check_step(take_checked_step, objective, problem)
    with pytest.raises(AssertionError, match="wrong step"):
        check_step(lambda X, y, w, alpha: take_step(X, y, w, -alpha), objective, problem)


@given(logistic_problems())
def test_numpy_step_passes_on_generated_matrices(problem):
    check_step(take_step, compute_log_likelihood, problem)


@given(softmax_problems(max_rows=3))
def test_numpy_softmax_step_passes_on_generated_matrices(problem):
    def take_softmax_step(X, Y, W, alpha):
        exponentials = np.exp(X @ W)
        return W + alpha * X.T @ (Y - exponentials / exponentials.sum(axis=1, keepdims=True))

    check_step(take_softmax_step, textbook.log_likelihood, problem)


def test_step_that_broadcasts_over_columns_gets_columns():
    def take_column_step(X, y, w, alpha):
        return w + alpha * (X * (y - compute_sigmoid(X @ w))).sum(axis=0)[:, None]

    check_step(take_column_step, textbook.log_likelihood, PROBLEM)


def test_step_may_mutate_its_array():
    def take_mutating_step(X, y, w, alpha):
        w += alpha * X.T @ (y - compute_sigmoid(X @ w))
        return w

    problem = tuple(map(np.array, PROBLEM))
    check_step(take_mutating_step, compute_log_likelihood, problem)
    assert problem[2].tolist() == PROBLEM[2]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_numpy_matrix_keeps_its_product():
    def take_matrix_step(X, y, w, alpha):
        return w + alpha * X.T * (y - compute_sigmoid(X * w))

    X, y, w = map(np.matrix, PROBLEM)
    check_step(take_matrix_step, textbook.log_likelihood, (X, y.T, w.T))


def test_step_written_for_matrices_gets_them_from_arrays():
    def take_matrix_step(X, y, w, alpha):
        return w + alpha * (X.T @ (y - (X @ w).map(lambda z: z)))

    check_step(take_matrix_step, textbook.squared_error, tuple(map(np.array, PROBLEM)))


@pytest.mark.parametrize("convert", [list, Matrix.column, lambda values: np.array(values)])
def test_gradient_and_hessian_may_use_numpy(convert):
    at = convert([1, 3])
    check_gradient(lambda w: (w**3).sum(), lambda w: 3 * w**2, at)
    check_hessian(lambda w: 3 * w**2, lambda w: np.diag(6 * w.ravel()), at)
    with pytest.raises(AssertionError, match="coordinate 1 is 18"):
        check_gradient(lambda w: (w**3).sum(), lambda w: 2 * w**2, at)


def test_point_may_have_two_dimensions():
    check_gradient(lambda W: np.trace(W @ W), lambda W: 2 * W.T, np.array([[1, 2], [3, 4]]))


def test_assert_close_compares_arrays():
    assert_close(np.array([0.1 + 0.2, 1]), Matrix.column([0.3, 1]))
    assert_close(np.float32(0.5), np.array(0.5))
    with pytest.raises(AssertionError, match=r"entry \(0, 1\)"):
        assert_close(np.eye(2), np.ones((2, 2)))


def test_trainer_that_needs_arrays_gets_them():
    check_trainer(train_on_arrays)


def test_mutated_array_is_detected():
    def train(X, y):
        result = train_on_arrays(X, y)
        X -= X.mean(axis=0)
        return result

    with pytest.raises(PropertyError) as caught:
        check_trainer(train)
    assert caught.value.property_name == "unchanged_inputs"


def test_predictor_that_needs_arrays_gets_them():
    check_predictor(lambda X, b: compute_sigmoid(b[0] + X @ b[1:]))
    with pytest.raises(PropertyError) as caught:
        check_predictor(lambda X, b: np.exp(b[0] + X @ b[1:]) / (1 + np.exp(b[0] + X @ b[1:])))
    assert caught.value.property_name == "finite"
