"""Answers that students might write in the lab. A step may use L = σ(Xw) and g = Xᵀ(y − L)."""

TRIPLE_LOOP = """C = {start}
for i in range(len(A)):
    for j in range(len(B[0])):
        for k in range(len(B)):
            C[i][j] {term}
return C"""
ZEROS = "[[0] * len(B[0]) for _ in A]"
ROW_BY_ROW = """new = w.flat
for x, t in zip(X, y.flat):
    error = t - {prediction}(sum(a * b for a, b in zip(x, {weights})))
    new = [v + alpha * error * x_j for v, x_j in zip(new, x)]
return new"""
HESSIAN = "H = X.T @ Diagonal(p * (1 - p) for p in L.flat) @ X\n"
PENALTY_GRADIENT = "penalty = lam * Matrix.column([0] + w.flat[1:])\n"
BY_COLUMN = """import statistics
columns = []
for a, b in zip(X_train.T.tolist(), X_test.T.tolist()):
    m = statistics.mean({source})
    s = statistics.{spread}({source})
    columns.append([{entry} for x in {rows}])
return list(zip(*columns))"""
BY_BATCH = """new = w
for i in range({starts}):
    A, t = X[i : i + batch_size], y[{labels}]
    new = {base} + {rate} * A.T @ (t - (A @ {weights}).map(sigmoid))
return new"""
EXPONENTIALS = "e = [exp({exponent}) for z in scores]\nreturn [v / sum(e) for v in e]"
SOFTMAX_ROWS = "P = Matrix([softmax(list(z)) for z in X @ W])\n"


def format_standardize(source="a", spread="pstdev", entry="(x - m) / s if s else x", rows="b"):
    return BY_COLUMN.format(source=source, spread=spread, entry=entry, rows=rows)


def format_epoch(
    starts="0, len(X), batch_size",
    labels="i : i + batch_size",
    base="new",
    rate="alpha",
    weights="new",
):
    return BY_BATCH.format(starts=starts, labels=labels, base=base, rate=rate, weights=weights)


# (exercise, body)
CORRECT_ATTEMPTS = [
    ("transpose", "return list(zip(*A))"),
    ("multiply", TRIPLE_LOOP.format(start=ZEROS, term="+= A[i][k] * B[k][j]")),
    ("sigmoid", "return (1 + math.tanh(z / 2)) / 2"),
    ("sigmoid", "return 0.0 if z < -700 else 1 / (1 + math.e**-z)"),
    ("linear_step", ROW_BY_ROW.format(prediction="", weights="w.flat")),
    ("ascent_step", "return (w.T - alpha * (L - y).T @ X).T.tolist()"),
    (
        "diagonal_v",
        "return [[(p * p - p) * (i == j) for j in range(len(L))] for i, p in enumerate(L.flat)]",
    ),
    ("diagonal_v_step", "return w + alpha * X.T @ L.map(lambda p: p - p * p).entrywise(y - L)"),
    ("ridge_step", "return Diagonal([1] + [1 - alpha * lam] * (len(w) - 1)) @ w + alpha * g"),
    ("newton_step", HESSIAN + "return H.solve(Matrix.identity(len(w))) @ (H @ w + g)"),
    ("standardize_columns", format_standardize()),
    (
        "standardize_columns",
        "means = [c.mean() for c in X_train.columns()]\n"
        "variances = [c.dot(c) / len(c) - c.mean() ** 2 for c in X_train.columns()]\n"
        "return [[(x - m) * v**-0.5 if v > 1e-9 else x for x, m, v in zip(row, means, variances)]"
        " for row in X_test]",
    ),
    ("run_minibatch_epoch", format_epoch()),
    (
        "run_minibatch_epoch",
        "w = ascent_step(X[:batch_size], y[:batch_size], w, alpha)\n"
        "if len(X) <= batch_size: return w.flat\n"
        "return run_minibatch_epoch(X[batch_size:], y[batch_size:], w, alpha, batch_size)",
    ),
    (
        "softmax",
        "m = max(scores)\n"
        "return (exp(z - m - math.log(sum(exp(v - m) for v in scores))) for z in scores)",
    ),
    ("softmax", "return [1 / sum(exp(min(v - z, 700)) for v in scores) for z in scores]"),
    ("softmax_step", SOFTMAX_ROWS + "return (W.T - alpha * (P - Y).T @ X).T.tolist()"),
    (
        "softmax_step",
        "E = (X @ W).map(exp)\n"
        "return W + alpha * X.T @ (Y - Diagonal(1 / sum(row) for row in E) @ E)",
    ),
]

# (exercise, body, a phrase of the expected hint, or "" if there should be none)
INCORRECT_ATTEMPTS = [
    ("transpose", "return A", "unchanged"),
    ("transpose", "return [[A[j][i] for j in range(len(A))] for i in range(len(A))]", "square"),
    ("transpose", "return [[A[j][i] for j in range(len(A[0]))] for i in range(len(A))]", "square"),
    ("multiply", "return [[a * b for a, b in zip(u, v)] for u, v in zip(A, B)]", "element-wise"),
    ("multiply", "return [[sum(a * b for a, b in zip(u, v)) for v in B] for u in A]", "rows of B"),
    ("multiply", "return (Matrix(B) @ Matrix(A)).tolist()", "order"),
    ("multiply", "return (Matrix(A) @ Matrix(B)).T.tolist()", "transpose"),
    ("multiply", TRIPLE_LOOP.format(start=ZEROS, term="= A[i][k] * B[k][j]"), "+="),
    (
        "multiply",
        TRIPLE_LOOP.format(start="[[0] * len(B[0])] * len(A)", term="+= A[i][k] * B[k][j]"),
        "one list",
    ),
    ("sigmoid", "return 1 / (1 + exp(-z))", "large argument"),
    ("sigmoid", "return exp(z) / (1 + exp(z))", "large argument"),
    ("sigmoid", "return (1 - math.tanh(z / 2)) / 2", "sign"),
    ("sigmoid", "return 1 / (1 + exp(-abs(z)))", "sign"),
    ("sigmoid", "return 1 / (1 + exp(-max(z, -10)))", ""),
    ("linear_step", "return w + alpha * X.T @ (X @ w - y)", "wrong way"),
    ("linear_step", "return w + 2 * alpha * X.T @ (y - X @ w)", "1/2"),
    ("linear_step", "return w + alpha * X.T @ (y - X @ w) / len(X)", "mean"),
    ("linear_step", "return w + alpha * X @ (y - X @ w)", ""),
    ("linear_step", "w + alpha * X.T @ (y - X @ w)", ""),
    ("ascent_step", "return w - alpha * g", "wrong way"),
    ("ascent_step", "return w + g", "never used"),
    ("ascent_step", "return alpha * (w + g)", "gradient alone"),
    ("ascent_step", "return w + g / alpha", "divide"),
    ("ascent_step", "return alpha * g", "new weights"),
    ("ascent_step", "return w + 0.001 * g", ""),
    ("ascent_step", "return w + alpha * X.T @ (y - X @ w)", "sigmoid"),
    ("ascent_step", ROW_BY_ROW.format(prediction="sigmoid", weights="new"), ""),
    ("diagonal_v", "return Diagonal(p * (1 - p) for p in L.flat)", "p - 1"),
    ("diagonal_v", "return L.map(lambda p: p * (p - 1))", "square"),
    ("diagonal_v", "return L @ L.map(lambda p: p - 1).T", ""),
    ("diagonal_v_step", "return w + alpha * X.T @ diagonal_v(L) @ (y - L)", "wrong way"),
    ("diagonal_v_step", "return w - alpha * g", "V is missing"),
    ("diagonal_v_step", "return w + alpha * g", "ascent_step"),
    ("ridge_step", "return w + alpha * g", "missing"),
    ("ridge_step", "return w + alpha * (g - lam * w)", "intercept"),
    ("ridge_step", PENALTY_GRADIENT + "return w + alpha * (g + penalty)", "subtract"),
    ("ridge_step", PENALTY_GRADIENT + "return w + alpha * g - penalty", "too"),
    ("ridge_step", PENALTY_GRADIENT + "return w + alpha * (g - 2 * penalty)", "lam * w"),
    ("newton_step", HESSIAN + "return w - H.solve(g)", "wrong way"),
    ("newton_step", HESSIAN + "return H.solve(g)", "new weights"),
    ("newton_step", HESSIAN + "return w + H @ g", "do not multiply"),
    ("newton_step", "return w + (X.T @ X).solve(g)", "S is missing"),
    ("standardize_columns", format_standardize(entry="(x - m) / s"), "constant column"),
    ("standardize_columns", format_standardize(entry="(x - m) / (s or 1)"), "intercept"),
    ("standardize_columns", format_standardize(source="b"), "not those of X_test"),
    ("standardize_columns", format_standardize(source="a + b"), "leak"),
    ("standardize_columns", format_standardize(rows="a"), "rows of X_test"),
    ("standardize_columns", format_standardize(spread="pvariance"), "variance"),
    ("standardize_columns", format_standardize(spread="stdev"), "n - 1"),
    ("standardize_columns", format_standardize(entry="x / s if s else x"), "mean"),
    ("standardize_columns", format_standardize(entry="x - m if s else x"), "too"),
    ("run_minibatch_epoch", format_epoch(labels=":"), "same rows"),
    ("run_minibatch_epoch", format_epoch(starts="0, len(X) + 1, batch_size"), "empty batch"),
    ("run_minibatch_epoch", format_epoch(rate="-alpha"), "wrong way"),
    (
        "run_minibatch_epoch",
        format_epoch(starts="0, len(X) - batch_size + 1, batch_size"),
        "skipped",
    ),
    ("run_minibatch_epoch", format_epoch(starts="1"), "first batch"),
    ("run_minibatch_epoch", format_epoch(base="w", weights="w"), "last batch counts"),
    ("run_minibatch_epoch", format_epoch(weights="w"), "after each batch"),
    ("run_minibatch_epoch", format_epoch(starts="len(X)"), "overlap"),
    ("run_minibatch_epoch", format_epoch(rate="alpha / len(A)"), "mean"),
    ("run_minibatch_epoch", format_epoch(rate="alpha / batch_size"), "do not divide"),
    ("run_minibatch_epoch", ROW_BY_ROW.format(prediction="sigmoid", weights="new"), "each row"),
    (
        "run_minibatch_epoch",
        "for i in range(0, len(X), batch_size):\n"
        "    rows = list(range(i, i + batch_size))\n"
        "    w = ascent_step(X[rows], y[rows], w, alpha)\n"
        "return w",
        "shorter",
    ),
    ("softmax", EXPONENTIALS.format(exponent="z"), "largest score"),
    ("softmax", EXPONENTIALS.format(exponent="z - min(scores)"), "largest score"),
    ("softmax", EXPONENTIALS.format(exponent="z - max(0, *scores)"), "underflows"),
    ("softmax", EXPONENTIALS.format(exponent="min(scores) - z"), "more probable"),
    ("softmax", "return [exp(z - max(scores)) for z in scores]", "add up to 1"),
    ("softmax", "return [z / sum(scores) for z in scores]", "apply exp"),
    ("softmax", "return [sigmoid(z) / sum(map(sigmoid, scores)) for z in scores]", "sigmoid"),
    ("softmax_step", SOFTMAX_ROWS + "return W + alpha * X.T @ (P - Y)", "wrong way"),
    ("softmax_step", SOFTMAX_ROWS + "return W + alpha * X.T @ (Y - P) / len(X)", "mean"),
    ("softmax_step", "return W + alpha * X.T @ (Y - X @ W)", "apply the softmax to XW"),
    ("softmax_step", "return ascent_step(X, Y, W, alpha)", "sigmoid"),
    (
        "softmax_step",
        "return W + alpha * X.T @ (Y - Matrix(map(softmax, (X @ W).T.tolist())).T)",
        "each column",
    ),
    ("softmax_step", "E = (X @ W).map(exp)\nreturn W + alpha * X.T @ (Y - E / E.sum())", "own sum"),
]
