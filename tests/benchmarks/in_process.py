"""Single calls after import, against what a user would otherwise write.

Each `prepare_` function returns our call and the alternative. A call returns a list of numbers on
which the two must agree, which is empty where the methods differ.
"""

import math
import timeit
from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

from datasets import generate_arrays
from measurement import print_header, print_row

import purelogit
from purelogit import LogisticRegression, Matrix, textbook

LINE_X = [[1.0, 0.005 * i] for i in range(1, 100)]
LINE_Y = [0.01 * i for i in range(1, 100)]


def fit_example(seed):
    """Return a model of 20 columns, its training rows as dicts without the target, and y."""
    X, y = generate_arrays(2000, 20, seed)
    rows = [{f"x{j}": x for j, x in enumerate(row)} for row in X]
    model = purelogit.fit([{**row, "y": label} for row, label in zip(rows, y)])
    return model, rows, y


def discard_result(function, *arguments):
    """Return a call of `function` whose result is not compared."""

    def call():
        function(*arguments)
        return []

    return call


def prepare_probability(seed):
    import numpy as np
    from sklearn import linear_model

    model, rows, y = fit_example(seed)
    X = np.array([list(row.values()) for row in rows])
    peer = linear_model.LogisticRegression(solver="newton-cholesky", alpha=0, tol=1e-10).fit(X, y)
    row = rows[0]
    array_row = X[:1]
    return lambda: [model.probability(row)], lambda: peer.predict_proba(array_row)[0, 1:]


def prepare_explain(seed):
    model, rows, _ = fit_example(seed)
    return discard_result(model.explain, rows[0]), discard_result(model.probability, rows[0])


def prepare_learn(seed):
    from river import linear_model, preprocessing

    model, rows, y = fit_example(seed)
    peer = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    labeled_row = {**rows[0], "y": y[0]}
    return discard_result(model.learn, labeled_row), discard_result(peer.learn_one, rows[0], y[0])


def prepare_partial_fit(seed):
    from river import linear_model, preprocessing

    X, y = generate_arrays(20_000, 20, seed)
    batches = [(X[i : i + 100], y[i : i + 100]) for i in range(0, len(X), 100)]
    records = [dict(enumerate(row)) for row in X]

    def train_purelogit():
        estimator = LogisticRegression()
        for batch in batches:
            estimator.partial_fit(*batch, classes=[0, 1])
        return estimator.coef_  # reading the coefficients completes the pending work

    def train_river():
        peer = preprocessing.StandardScaler() | linear_model.LogisticRegression()
        for record, label in zip(records, y):
            peer.learn_one(record, label)

    return discard_result(train_purelogit), discard_result(train_river)


def run_diagonal_v_descent():
    return textbook.diagonal_v_descent(LINE_X, LINE_Y).weights.flat


def prepare_numpy_listing(seed):
    import numpy as np

    sigmoid = np.vectorize(lambda z: 1 / (1 + np.exp(-z)))

    def run_listing():
        """Run the update as tutorials print it, with row vectors."""
        X = np.array(LINE_X)
        Y = np.array([LINE_Y])
        W = np.ones((1, 2))
        for _ in range(5000):
            L = sigmoid(W @ X.T)
            V = np.zeros((len(X), len(X)))
            for i in range(len(X)):
                V[i, i] = L[0, i] * (L[0, i] - 1)
            W = W - 0.05 * (Y - L) @ V @ X
        return W[0]

    return run_diagonal_v_descent, run_listing


def prepare_vectorized_numpy(seed):
    import numpy as np

    def run_vectorized():
        X = np.array(LINE_X)
        y = np.array(LINE_Y)
        w = np.ones(2)
        for _ in range(5000):
            p = 1 / (1 + np.exp(-X @ w))
            w = w - 0.05 * (p * (p - 1) * (y - p)) @ X
        return w

    return run_diagonal_v_descent, run_vectorized


def prepare_matrix_product(seed):
    size = 120
    rows, _ = generate_arrays(size, size, seed)
    A = Matrix(rows)

    def multiply_matrices():
        product = A @ A
        return [product[0, j] for j in range(size)]

    def multiply_by_triple_loop():
        product = [[0.0] * size for _ in range(size)]
        for i in range(size):
            for j in range(size):
                for k in range(size):
                    product[i][j] += rows[i][k] * rows[k][j]
        return product[0]

    return multiply_matrices, multiply_by_triple_loop


def prepare_estimator_fit(seed):
    import numpy as np
    from sklearn import linear_model

    X, y = generate_arrays(100_000, 20, seed)
    arrays = np.array(X), np.array(y)
    peer = linear_model.LogisticRegression(solver="newton-cholesky", alpha=0, tol=1e-8)
    return lambda: LogisticRegression().fit(X, y).coef_[0], lambda: peer.fit(*arrays).coef_[0]


class Benchmark(NamedTuple):
    label: str
    alternative: str
    prepare: Callable
    required_module: str | None = None


RIVER = "river's scaler and `learn_one`"
DIAGONAL_V = "`diagonal_v_descent`, 99 × 2"
BENCHMARKS = {
    "probability": Benchmark(
        "`model.probability(row)`, 20 columns",
        "scikit-learn, one row",
        prepare_probability,
        "sklearn",
    ),
    "explain": Benchmark("`model.explain(row)`", "Our own `probability`", prepare_explain),
    "learn": Benchmark("`model.learn(row)`", RIVER, prepare_learn, "river"),
    "partial_fit": Benchmark(
        "`partial_fit`, 20,000 × 20 in batches of 100", RIVER, prepare_partial_fit, "river"
    ),
    "listing": Benchmark(
        DIAGONAL_V, "The usual NumPy listing, with a loop over V", prepare_numpy_listing, "numpy"
    ),
    "numpy": Benchmark(DIAGONAL_V, "Vectorized NumPy", prepare_vectorized_numpy, "numpy"),
    "product": Benchmark(
        "`Matrix @ Matrix`, 120 × 120", "The indexed triple loop", prepare_matrix_product
    ),
    "estimator": Benchmark(
        "`LogisticRegression.fit`, 100,000 × 20",
        "scikit-learn, already imported",
        prepare_estimator_fit,
        "sklearn",
    ),
}


def format_duration(seconds):
    if seconds >= 1:
        return f"{seconds:.3g} s"
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.3g} µs"


def measure_calls(calls, repeats):
    """Return the shortest time of each call, in seconds. The calls alternate."""
    timers = [timeit.Timer(call) for call in calls]
    loop_counts = [timer.autorange()[0] for timer in timers]
    rounds = [
        [timer.timeit(count) / count for timer, count in zip(timers, loop_counts)]
        for _ in range(repeats)
    ]
    return [min(times) for times in zip(*rounds)]


def run_benchmarks(names, directory, max_repeats, seed):
    """Print the times of the named calls. One whose alternative is not installed is skipped."""
    print_header("Call", "Alternative", "purelogit", "Alternative's time", "Speedup")
    for name in names:
        benchmark = BENCHMARKS[name]
        if benchmark.required_module and not find_spec(benchmark.required_module):
            continue
        calls = benchmark.prepare(seed)
        for actual, expected in zip(*(call() for call in calls), strict=True):
            assert math.isclose(actual, expected, rel_tol=1e-4), (name, actual, expected)
        seconds, alternative_seconds = measure_calls(calls, min(max_repeats, 3))
        print_row(
            benchmark.label,
            benchmark.alternative,
            format_duration(seconds),
            format_duration(alternative_seconds),
            f"{alternative_seconds / seconds:.3g}×",
        )
