"""Correct trainers in pure Python, written in different ways. None uses purelogit."""

from math import exp, log1p, sqrt, sumprod
from operator import mul


def compute_sigmoid(z):
    return 1 / (1 + exp(-z)) if z >= 0 else exp(z) / (1 + exp(z))


def compute_softmax(scores):
    exponentials = [exp(score - max(scores)) for score in scores]
    return [exponential / sum(exponentials) for exponential in exponentials]


def add_constant(X):
    return [[1.0, *row] for row in X]


def solve_system(A, b):
    """Return the x with Ax = b, by Gaussian elimination with partial pivoting."""
    rows = [[*row, b_i] for row, b_i in zip(A, b)]
    for j in range(len(rows)):
        pivot_index = max(range(j, len(rows)), key=lambda i: abs(rows[i][j]))
        rows[j], rows[pivot_index] = rows[pivot_index], rows[j]
        for row in rows[j + 1 :]:
            factor = row[j] / rows[j][j]
            row[:] = [a - factor * pivot_entry for a, pivot_entry in zip(row, rows[j])]
    x = []
    for j, row in reversed(list(enumerate(rows))):
        x.insert(0, (row[-1] - sumprod(row[j + 1 : -1], x)) / row[j])
    return x


def compute_gram(columns, row_weights, diagonal):
    """Return XᵀWX + diag(`diagonal`)."""
    weighted_columns = [list(map(mul, row_weights, column)) for column in columns]
    gram = [[sumprod(weighted, column) for column in columns] for weighted in weighted_columns]
    for j, entry in enumerate(diagonal):
        gram[j][j] += entry
    return gram


def standardize_columns(X):
    """Return the standardized rows, the columns' means, and their standard deviations."""
    columns = list(zip(*X))
    means = [sum(column) / len(X) for column in columns]
    deviations = [sqrt(sum((x - m) ** 2 for x in c) / len(X)) for c, m in zip(columns, means)]
    Z = [[(x - m) / s for x, m, s in zip(row, means, deviations)] for row in X]
    return Z, means, deviations


def unscale_coefficients(beta, means, deviations):
    slopes = [b / s for b, s in zip(beta[1:], deviations)]
    return [beta[0] - sumprod(slopes, means), *slopes]


def run_newton(
    rows,
    y,
    penalties=None,
    weights=None,
    *,
    sigmoid=compute_sigmoid,
    max_iterations=50,
    step_tolerance=1e-8,
    gradient_tolerance=0.0,
):
    """Return the result of full Newton steps from 0, with a penalty for each column of `rows`."""
    columns = list(zip(*rows))
    penalties = penalties or [0.0] * len(columns)
    weights = weights or [1.0] * len(rows)
    beta = [0.0] * len(columns)
    for _ in range(max_iterations):
        probabilities = [sigmoid(sumprod(row, beta)) for row in rows]
        residuals = [w * (label - p) for w, label, p in zip(weights, y, probabilities)]
        gradient = [sumprod(residuals, c) - l2 * b for c, l2, b in zip(columns, penalties, beta)]
        if max(map(abs, gradient)) < gradient_tolerance:
            break
        variances = [w * p * (1 - p) for w, p in zip(weights, probabilities)]
        step = solve_system(compute_gram(columns, variances, penalties), gradient)
        beta = [b + s for b, s in zip(beta, step)]
        if max(map(abs, step)) < step_tolerance:
            break
    return beta


def train_by_newton(X, y, l2=0.0, weights=None, **settings):
    return run_newton(add_constant(X), y, [0.0] + [l2] * len(X[0]), weights, **settings)


def train_by_fixed_newton(X, y):
    """Return the result of exactly 15 steps, as a tuple, with scores clipped harmlessly."""

    def compute_clipped_sigmoid(z):
        return 1 / (1 + exp(-max(-30.0, min(z, 30.0))))

    settings = {"max_iterations": 15, "step_tolerance": 0.0, "sigmoid": compute_clipped_sigmoid}
    return tuple(train_by_newton(X, y, **settings))


def train_by_irls(X, y, weights=None, min_variance=1e-10):
    """Return the fixed point of weighted least squares, with the usual floor and jitter."""
    rows = add_constant(X)
    columns = list(zip(*rows))
    weights = weights or [1.0] * len(rows)
    beta = [0.0] * len(columns)
    for _ in range(100):
        scores = [sumprod(row, beta) for row in rows]
        probabilities = list(map(compute_sigmoid, scores))
        variances = [max(p * (1 - p), min_variance) for p in probabilities]
        responses = [z + (t - p) / v for z, t, p, v in zip(scores, y, probabilities, variances)]
        row_weights = list(map(mul, weights, variances))
        targets = [sumprod(map(mul, row_weights, responses), column) for column in columns]
        previous = beta
        beta = solve_system(compute_gram(columns, row_weights, [1e-12] * len(beta)), targets)
        if all(abs(a - b) <= 1e-9 * (1 + abs(a)) for a, b in zip(beta, previous)):
            break
    return beta


def train_by_gradient_descent(X, y, l2=0.0, max_iterations=5000):
    """Return the result of gradient descent on standardized columns, with a safe learning rate."""
    Z, means, deviations = standardize_columns(X)
    rows = add_constant(Z)
    columns = list(zip(*rows))
    penalties = [0.0, *(l2 / s**2 for s in deviations)]
    learning_rate = 1 / (len(rows) * len(means) / 4 + max(penalties))
    beta = [0.0] * len(columns)
    for _ in range(max_iterations):
        residuals = [compute_sigmoid(sumprod(row, beta)) - label for row, label in zip(rows, y)]
        gradient = [sumprod(residuals, c) + p * b for c, p, b in zip(columns, penalties, beta)]
        beta = [b - learning_rate * g for b, g in zip(beta, gradient)]
        if max(map(abs, gradient)) < 1e-7 * len(rows):
            break
    return unscale_coefficients(beta, means, deviations)


def train_by_bound_optimization(X, y):
    """Return the limit of steps that use the fixed matrix XᵀX/4 in place of the Hessian."""
    rows = add_constant(X)
    columns = list(zip(*rows))
    bound = compute_gram(columns, [0.25] * len(rows), [])
    beta = [0.0] * len(columns)
    for _ in range(2000):
        residuals = [label - compute_sigmoid(sumprod(row, beta)) for row, label in zip(rows, y)]
        gradient = [sumprod(residuals, column) for column in columns]
        step = solve_system(bound, gradient)
        beta = [b + s for b, s in zip(beta, step)]
        if sumprod(step, gradient) < 1e-14 * len(rows):
            break
    return beta


def train_by_damped_newton(X, y, *, l2, weights):
    """Return the result of Newton's method with step halving, which stops on the loss."""
    rows = add_constant(X)
    columns = list(zip(*rows))
    penalties = [0.0] + [l2] * len(X[0])

    def compute_loss(beta):
        margins = [(2 * label - 1) * sumprod(row, beta) for row, label in zip(rows, y)]
        losses = [log1p(exp(-abs(m))) + max(-m, 0.0) for m in margins]
        return sumprod(weights, losses) + l2 * sumprod(beta[1:], beta[1:]) / 2

    beta = [0.0] * len(columns)
    while True:
        loss = compute_loss(beta)
        probabilities = [compute_sigmoid(sumprod(row, beta)) for row in rows]
        residuals = [w * (label - p) for w, label, p in zip(weights, y, probabilities)]
        gradient = [sumprod(residuals, c) - p * b for c, p, b in zip(columns, penalties, beta)]
        variances = [w * p * (1 - p) for w, p in zip(weights, probabilities)]
        step = solve_system(compute_gram(columns, variances, penalties), gradient)
        while (new_loss := compute_loss([b + s for b, s in zip(beta, step)])) > loss:
            step = [s / 2 for s in step]
        beta = [b + s for b, s in zip(beta, step)]
        if loss - new_loss < 1e-10 * loss:
            return beta


def train_softmax_by_newton(
    X, y, l2=0.0, weights=None, softmax=compute_softmax, has_baseline=False
):
    """Return a row for each class. Without a penalty, class 0 is always the baseline."""
    rows = add_constant(X)
    columns = list(zip(*rows))
    weights = weights or [1.0] * len(rows)
    B = [[0.0] * len(columns) for _ in range(max(y) + 1)]
    # Class 0 keeps an intercept of 0, and its slopes are free only if the penalty determines them.
    has_free_slopes = l2 and not has_baseline
    free = [
        (k, j) for k in range(len(B)) for j in range(len(columns)) if k or (j and has_free_slopes)
    ]
    for _ in range(50):
        P = [softmax([sumprod(row, b) for b in B]) for row in rows]
        gradient, hessian = [], []
        for k, j in free:
            weighted = list(map(mul, weights, columns[j]))
            residuals = [(label == k) - p[k] for label, p in zip(y, P)]
            gradient.append(sumprod(weighted, residuals) - (l2 * B[k][j] if j else 0.0))
            blocks = [
                [x * p[k] * ((k == m) - p[m]) for x, p in zip(weighted, P)] for m in range(len(B))
            ]
            hessian.append([sumprod(blocks[m], columns[i]) for m, i in free])
            hessian[-1][len(hessian) - 1] += l2 if j else 0.0
        step = solve_system(hessian, gradient)
        for (k, j), s in zip(free, step):
            B[k][j] += s
        if max(map(abs, step)) < 1e-8:
            break
    return B
