"""Your answers. README.md has the formulas, and `python -m pytest -x` grades them."""

from math import exp, sqrt

from purelogit import Diagonal, Matrix


def transpose(A: list[list[float]]) -> list[list[float]]:
    """1. Return A's columns as rows: [[1, 2, 3], [4, 5, 6]] gives [[1, 4], [2, 5], [3, 6]]."""
    return [[row[j] for row in A] for j in range(len(A[0]))]


def multiply(A: list[list[float]], B: list[list[float]]) -> list[list[float]]:
    """2. Return the matrix product: [[1, 2]] times [[3], [4]] is [[11]]."""
    return [[sum(a * b for a, b in zip(row, column)) for column in transpose(B)] for row in A]


def sigmoid(z: float) -> float:
    """3. Return 1 / (1 + exp(-z)), without overflow for any z."""
    return 1 / (1 + exp(-z)) if z >= 0 else exp(z) / (1 + exp(z))


def linear_step(X: Matrix, y: Matrix, w: Matrix, alpha: float) -> Matrix:
    """4. Return the weights after one gradient descent step on the squared error."""
    return w + alpha * (X.T @ (y - X @ w))


def ascent_step(X: Matrix, y: Matrix, w: Matrix, alpha: float) -> Matrix:
    """5. Return the weights after one gradient ascent step on the log-likelihood."""
    return w + alpha * (X.T @ (y - (X @ w).map(sigmoid)))


def diagonal_v(L: Matrix) -> Matrix:
    """6. Return the square matrix with p(p - 1) on its diagonal, for each p in the column L."""
    return Diagonal([p * (p - 1) for p in L.flat])


def diagonal_v_step(X: Matrix, y: Matrix, w: Matrix, alpha: float) -> Matrix:
    """7. Return the weights after one gradient descent step on the probabilities' squared error."""
    L = (X @ w).map(sigmoid)
    return w - alpha * (X.T @ (diagonal_v(L) @ (y - L)))


def ridge_step(X: Matrix, y: Matrix, w: Matrix, alpha: float, lam: float) -> Matrix:
    """8. Return the weights after one step on log-likelihood - lam/2 * (w1**2 + w2**2 + ...)."""
    return ascent_step(X, y, w, alpha) - alpha * lam * Matrix.column([0.0, *w.flat[1:]])


def newton_step(X: Matrix, y: Matrix, w: Matrix) -> Matrix:
    """9. Return the weights after one full step of Newton's method on the log-likelihood."""
    L = (X @ w).map(sigmoid)
    return w + (X.T @ -diagonal_v(L) @ X).solve(X.T @ (y - L))


def standardize_columns(X_train: Matrix, X_test: Matrix) -> Matrix:
    """10. Return X_test standardized by X_train's columns, but unchanged where one is constant."""
    columns = []
    for train, test in zip(X_train.T.tolist(), X_test.T.tolist()):
        mean = sum(train) / len(train)
        deviation = sqrt(sum((x - mean) ** 2 for x in train) / len(train))
        is_constant = min(train) == max(train)
        columns.append(test if is_constant else [(x - mean) / deviation for x in test])
    return Matrix(columns).T


def run_minibatch_epoch(X: Matrix, y: Matrix, w: Matrix, alpha: float, batch_size: int) -> Matrix:
    """11. Return the weights after an ascent_step on each `batch_size` rows, in their order."""
    for start in range(0, len(X), batch_size):
        end = start + batch_size
        w = ascent_step(X[start:end], y[start:end], w, alpha)
    return w


def softmax(scores: list[float]) -> list[float]:
    """12. Return exp(score) / sum of exp(scores) for each score, without overflow for any."""
    max_score = max(scores)
    exponentials = [exp(score - max_score) for score in scores]
    total = sum(exponentials)
    return [exponential / total for exponential in exponentials]


def softmax_step(X: Matrix, Y: Matrix, W: Matrix, alpha: float) -> Matrix:
    """13. Return the weights, a column for each class, after one gradient ascent step."""
    P = Matrix([softmax(scores) for scores in (X @ W).tolist()])
    return W + alpha * (X.T @ (Y - P))
