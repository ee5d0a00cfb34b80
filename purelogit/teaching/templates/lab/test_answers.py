"""The graders. Each states a property, and hypothesis searches for its smallest counterexample."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from itertools import batched
from math import exp

import answers  # type: ignore[import-not-found]
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

from purelogit import Diagonal, Matrix, ShapeError, sigmoid, softmax, textbook
from purelogit.preprocessing import fit_scaler
from purelogit.special import log_sigmoid
from purelogit.strategies import (
    Problem,
    conformable_pairs,
    logistic_problems,
    matrices,
    softmax_problems,
)
from purelogit.testing import assert_close, check_step

# Each hint, with the result that the mistake gives on the probe, or the error that it raises.
type Outcome = Matrix | float | type[Exception]
type Mistakes = Mapping[str, Outcome]

GRADER_SETTINGS = settings(
    phases=set(settings().phases) - {Phase.explain},
    report_multiple_bugs=False,
    max_examples=30,
    derandomize=True,
    deadline=None,
)

# The probe: a function that has failed is called once more, on these, to identify the mistake.
A = Matrix([[1, 2], [3, 5]])
B = Matrix([[7, 1], [4, 9]])
X = Matrix([[1, 2], [1, -1], [1, 0.5]])
y = Matrix.column([1, 1, 0])
w = Matrix.column([0.5, -0.25])
alpha = 0.1
lam = 3.0
L = sigmoid(X @ w)
S = Diagonal(p * (1 - p) for p in L.flat)
gradient = X.T @ (y - L)


def make_grader[T](
    inputs: st.SearchStrategy[T], probe: tuple[object, ...], mistakes: Mistakes
) -> Callable[[Callable[[T], None]], Callable[[], None]]:
    """Return a decorator that tests a property on `inputs`, and adds hints to a failure."""

    def wrap_property(check: Callable[[T], None]) -> Callable[[], None]:
        answer = getattr(answers, check.__name__.removeprefix("test_"))

        @GRADER_SETTINGS
        @given(inputs)
        def run_test(smallest: T) -> None:
            __tracebackhide__ = True
            try:
                check(smallest)
            except Exception as error:
                for hint in select_hints(answer, probe, error, mistakes):
                    note(f"Hint: {hint}")
                raise

        return run_test

    return wrap_property


def select_hints(
    answer: Callable[..., object], probe: tuple[object, ...], error: Exception, mistakes: Mistakes
) -> list[str]:
    """Return the hints for the result of `answer` on `probe`, or else for the type of `error`."""
    hints = [hint for hint, outcome in mistakes.items() if has_result(answer, probe, outcome)]
    return hints or [hint for hint, outcome in mistakes.items() if type(error) is outcome]


def has_result(answer: Callable[..., object], probe: tuple[object, ...], outcome: Outcome) -> bool:
    """Return True if `answer` returns `outcome` on `probe`."""
    try:
        assert_close(answer(*deepcopy(probe)), outcome)
    except Exception:
        return False
    return True


def list_step_mistakes(direction: Matrix, w: Matrix = w) -> dict[str, Outcome]:
    """Return the common mistakes in the update w + alpha * direction."""
    return {
        "the step goes the wrong way: check each sign": w - alpha * direction,
        "alpha is never used": w + direction,
        "alpha scales the gradient alone, not w": alpha * (w + direction),
        "multiply by alpha: do not divide": w + direction / alpha,
        "return the new weights, not just the change": alpha * direction,
        "the gradient is a sum over the rows, not a mean": w + alpha * direction / len(X),
        "the 1/2 in the objective cancels the 2 from the square": w + 2 * alpha * direction,
    }


LOOP_RANGE_HINT = "a matrix need not be square: check the range of each loop"
TRANSPOSE_MISTAKES: Mistakes = {
    LOOP_RANGE_HINT: IndexError,
    "A is unchanged: swap i and j, just once": A,
}


@make_grader(matrices(), (A.tolist(),), TRANSPOSE_MISTAKES)
def test_transpose(A: Matrix) -> None:
    assert_close(answers.transpose(A.tolist()), A.T)


PRODUCT_MISTAKES: Mistakes = {
    LOOP_RANGE_HINT: IndexError,
    "that is the element-wise product: take a row of A and a column of B": A.entrywise(B),
    "that is B times A, and the order matters": B @ A,
    "that uses the rows of B: use its columns": A @ B.T,
    "that is the transpose of the product": (A @ B).T,
    "only the last term is kept: accumulate the terms with +=": A[:, 1] @ B[1, :],
    "the rows are all one list: [[0] * n] * m repeats it": Matrix.ones(2, 2) @ A @ B,
}


@make_grader(conformable_pairs(), (A.tolist(), B.tolist()), PRODUCT_MISTAKES)
def test_multiply(pair: tuple[Matrix, Matrix]) -> None:
    A, B = pair
    assert_close(answers.multiply(A.tolist(), B.tolist()), A @ B)


SIGMOID_MISTAKES: Mistakes = {
    "never give exp a large argument: multiply numerator and denominator by exp(z)": OverflowError,
    "that is sigmoid(-z): check the sign in the exponent": sigmoid(2),
}


@make_grader(st.integers(-9, 9).map(float) | st.floats(-1e4, 1e4), (-2.0,), SIGMOID_MISTAKES)
def test_sigmoid(z: float) -> None:
    for x in (z, -z):
        note(f"Tried z = {x}")
        assert_close(answers.sigmoid(x), exp(log_sigmoid(x)))


@make_grader(logistic_problems(), (X, y, w, alpha), list_step_mistakes(X.T @ (y - X @ w)))
def test_linear_step(problem: Problem) -> None:
    check_step(answers.linear_step, textbook.squared_error, problem)


ASCENT_MISTAKES = list_step_mistakes(gradient) | {
    "apply the sigmoid to Xw": textbook.linear_step(X, y, w, alpha)
}


@make_grader(logistic_problems(), (X, y, w, alpha), ASCENT_MISTAKES)
def test_ascent_step(problem: Problem) -> None:
    check_step(answers.ascent_step, textbook.log_likelihood, problem)


DIAGONAL_MISTAKES = {
    "V has p - 1, not 1 - p": S,
    "V is square: use Diagonal": -S @ Matrix.ones(3, 1),
}


@make_grader(matrices(cols=1, elements=st.floats(0, 1)), (L,), DIAGONAL_MISTAKES)
def test_diagonal_v(L: Matrix) -> None:
    assert_close(answers.diagonal_v(L), Diagonal(L.entrywise(L) - L))


DIAGONAL_STEP_MISTAKES = list_step_mistakes(X.T @ S @ (y - L)) | {
    "V is missing": w - alpha * gradient,
    "that is ascent_step": w + alpha * gradient,
}


@make_grader(logistic_problems(), (X, y, w, alpha), DIAGONAL_STEP_MISTAKES)
def test_diagonal_v_step(problem: Problem) -> None:
    check_step(answers.diagonal_v_step, textbook.sigmoid_squared_error, problem)


unpenalized = w + alpha * gradient
penalty_gradient = lam * Diagonal([0, 1]) @ w
RIDGE_MISTAKES = list_step_mistakes(gradient - penalty_gradient) | {
    "the penalty is missing": unpenalized,
    "exclude the first weight, the intercept, from the penalty": unpenalized - alpha * lam * w,
    "the penalty shrinks the weights toward 0: subtract it": unpenalized + alpha * penalty_gradient,
    "alpha scales the penalty's gradient too": unpenalized - penalty_gradient,
    "the derivative of lam/2 * w**2 is lam * w": unpenalized - 2 * alpha * penalty_gradient,
}


@make_grader(
    st.tuples(logistic_problems(), st.integers(0, 5)), (X, y, w, alpha, lam), RIDGE_MISTAKES
)
def test_ridge_step(problem_and_lam: tuple[Problem, int]) -> None:
    problem, lam = problem_and_lam

    def compute_objective(X: Matrix, y: Matrix, w: Matrix) -> float:
        return textbook.log_likelihood(X, y, w) - lam / 2 * sum(v * v for v in w.flat[1:])

    def take_step(X: Matrix, y: Matrix, w: Matrix, alpha: float) -> object:
        return answers.ridge_step(X, y, w, alpha, lam)

    check_step(take_step, compute_objective, problem, minimize=False)


NEWTON_MISTAKES = {
    "the step goes the wrong way: S is minus V": w - (X.T @ S @ X).solve(gradient),
    "return the new weights, not just the change": (X.T @ S @ X).solve(gradient),
    "solve with the Hessian: do not multiply by it": w + X.T @ S @ X @ gradient,
    "S is missing from the Hessian": w + (X.T @ X).solve(gradient),
}


@make_grader(logistic_problems("overlapping", max_abs=1), (X, y, w), NEWTON_MISTAKES)
def test_newton_step(problem: Problem) -> None:
    X, y, w = problem
    L = sigmoid(X @ w)
    hessian = X.T @ Diagonal(L - L.entrywise(L)) @ X
    assert_close(answers.newton_step(X, y, w), w + hessian.solve(X.T @ (y - L)), 1e-6, 1e-6)


# In the second column of TRAINING_ROWS, the mean is 5 and the standard deviation is 2.
TRAINING_ROWS = Matrix([[1, 3], [1, 7]])
TEST_ROWS = Matrix([[1, 0], [1, 1], [1, 11]])


def scale_test_rows(mean: float, scale: float, constant: float = 1.0) -> Matrix:
    """Return TEST_ROWS with `constant` in the first column, and (x - mean) / scale for each x."""
    return Matrix([[constant, (x - mean) / scale] for x in TEST_ROWS[:, 1].flat])


def scale_test_rows_by(rows: Matrix) -> Matrix:
    """Return TEST_ROWS standardized by the columns of `rows`."""
    return fit_scaler(rows).transform(TEST_ROWS)


ALL_ROWS = Matrix([*TRAINING_ROWS, *TEST_ROWS])
STANDARDIZE_MISTAKES: Mistakes = {
    "a constant column has a standard deviation of 0: leave it unchanged": ZeroDivisionError,
    "the column of 1s became 0s, which removes the intercept": scale_test_rows(5, 2, constant=0),
    "use the statistics of X_train, not those of X_test": scale_test_rows_by(TEST_ROWS),
    "the test rows leak into the statistics: use X_train alone": scale_test_rows_by(ALL_ROWS),
    "return the rows of X_test, not those of X_train": Matrix([[1, -1], [1, 1]]),
    "divide by the standard deviation, not by the variance or the range": scale_test_rows(5, 4),
    "the variance here divides by n, not by n - 1": scale_test_rows(5, 8**0.5),
    "subtract the mean first": scale_test_rows(0, 2),
    "divide by the standard deviation too": scale_test_rows(5, 1),
}


@st.composite
def generate_splits(draw: st.DrawFn) -> tuple[Matrix, Matrix]:
    """Return X_train and X_test, of integers, so that a constant column's mean is exact."""
    column_count = draw(st.integers(1, 3))
    entries = st.integers(-9, 9).map(float)
    X_train = draw(matrices(st.integers(2, 5), column_count, elements=entries))
    X_test = draw(matrices(st.integers(2, 5), column_count, elements=entries))
    return Matrix.ones(len(X_train), 1).hstack(X_train), Matrix.ones(len(X_test), 1).hstack(X_test)


@make_grader(generate_splits(), (TRAINING_ROWS, TEST_ROWS), STANDARDIZE_MISTAKES)
def test_standardize_columns(split: tuple[Matrix, Matrix]) -> None:
    X_train, X_test = split
    assert_close(
        answers.standardize_columns(X_train, X_test), fit_scaler(X_train).transform(X_test)
    )


EPOCH_X = Matrix([*X, [1, 3], [1, -2]])
EPOCH_Y = Matrix([*y, [0], [1]])
BATCHES = [[0, 1], [2, 3], [4]]


def take_epoch(batches: list[list[int]], learning_rate: float = alpha, start: Matrix = w) -> Matrix:
    """Return the weights after an update for each of `batches`, which select rows of EPOCH_X."""
    return textbook.minibatch_step(EPOCH_X, EPOCH_Y, start, learning_rate, batches)


# The gradients of the two full batches are halved, and that of the last row is not.
averaged_epoch = take_epoch(BATCHES[2:], start=take_epoch(BATCHES[:2], alpha / 2))
MINIBATCH_MISTAKES: Mistakes = {
    "take the same rows of X and y, and never an empty batch": ShapeError,
    "the last batch may be shorter than batch_size": IndexError,
    "the step goes the wrong way: check each sign": take_epoch(BATCHES, -alpha),
    "the last, shorter batch is skipped": take_epoch(BATCHES[:2]),
    "only the first batch is used: return after the loop": take_epoch(BATCHES[:1]),
    "only the last batch counts: start each batch from the last weights": take_epoch(BATCHES[2:]),
    "update w after each batch, not once after all of them": take_epoch([[0, 1, 2, 3, 4]]),
    "update w once for each batch, not for each row": take_epoch([[i] for i in range(5)]),
    "the batches overlap: advance by batch_size": take_epoch([[0, 1], [1, 2], [2, 3], [3, 4], [4]]),
    "a batch's gradient is a sum over its rows, not a mean": averaged_epoch,
    "a batch's gradient is a sum: do not divide by batch_size": take_epoch(BATCHES, alpha / 2),
}


@make_grader(
    st.tuples(logistic_problems(), st.integers(1, 5)),
    (EPOCH_X, EPOCH_Y, w, alpha, 2),
    MINIBATCH_MISTAKES,
)
def test_run_minibatch_epoch(problem_and_batch_size: tuple[Problem, int]) -> None:
    (X, y, w), batch_size = problem_and_batch_size
    note(f"Tried alpha = {alpha}, batch_size = {batch_size}")
    expected = textbook.minibatch_step(X, y, w, alpha, batched(range(len(X)), batch_size))
    assert_close(answers.run_minibatch_epoch(X, y, w, alpha, batch_size), expected)


SCORES = Matrix.column([1, 2, 4])
SOFTMAX_MISTAKES: Mistakes = {
    "subtract the largest score from each first: it cancels in the ratio": OverflowError,
    "every exp underflows to 0: subtract the largest score first": ZeroDivisionError,
    "divide by the sum, so that the probabilities add up to 1": SCORES.map(lambda z: exp(z - 4)),
    "that is softmax(-scores): a larger score is more probable": softmax(-SCORES),
    "apply exp to each score before you normalize": SCORES / SCORES.sum(),
    "normalize exp(z), not sigmoid(z)": sigmoid(SCORES) / sigmoid(SCORES).sum(),
}


@make_grader(
    st.lists(st.integers(-9, 9).map(float), min_size=2, max_size=5),
    (SCORES.flat,),
    SOFTMAX_MISTAKES,
)
def test_softmax(scores: list[float]) -> None:
    for scale, shift in [(1, 0), (1, 1000), (1, -1000), (1000, 0)]:
        tried = [scale * score + shift for score in scores]
        note(f"Tried scores = {tried}")
        assert_close(answers.softmax(list(tried)), softmax(tried))


Y = Matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
W = Matrix([[0.5, 0, -1], [-0.25, 1, 0.5]])
Z = X @ W


def take_step_toward(P: Matrix) -> Matrix:
    """Return W after a step in which P are the predicted probabilities."""
    return W + alpha * X.T @ (Y - P)


SOFTMAX_STEP_MISTAKES = list_step_mistakes(X.T @ (Y - softmax(Z)), W) | {
    "apply the softmax to XW": take_step_toward(Z),
    "that is a sigmoid for each class: use the softmax": take_step_toward(sigmoid(Z)),
    "apply the softmax to each row of XW, not each column": take_step_toward(softmax(Z.T).T),
    "normalize each row by its own sum": take_step_toward(Z.map(exp) / Z.map(exp).sum()),
}


@make_grader(softmax_problems(), (X, Y, W, alpha), SOFTMAX_STEP_MISTAKES)
def test_softmax_step(problem: Problem) -> None:
    check_step(answers.softmax_step, textbook.log_likelihood, problem)
