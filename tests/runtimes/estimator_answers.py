"""Checks of the estimators against known answers, for a host of the full package without pytest.

Usage: `PYTHON -m tests.runtimes.estimator_answers`. One check writes a file in the current
directory.
"""

import warnings
from math import log

import purelogit
from purelogit import LinearRegression, LogisticRegression
from tests.runtimes.known_answers import TOLERANCE, assert_close, run_checks

# From R's glm and lm, on `generate_rows()`.
MLE = [-18.60559817, 0.4030469893, 0.01599734512, -59.18197413]
MLE_ERRORS = [9.038423833, 0.09125760447, 0.008548182828, 117.666734]
LEAST_SQUARES = [-2.947252892, 0.08119255584, 0.002937302306, -11.22732213]
R_SQUARED = 0.2708645151


def generate_rows():
    """Return 100 rows of three unscaled columns, and noisy labels, without random numbers."""
    X = [[i * 37 % 101 / 10, 1000 + i * 53 % 97, i * 11 % 7 / 1000] for i in range(100)]
    y = [int(a + (b - 1000) / 20 - 300 * c + i * 29 % 13 > 12.02) for i, (a, b, c) in enumerate(X)]
    return X, y


def expand_counts(cells):
    """Return X and y from tuples of (x, label, count)."""
    rows = [(x, label) for x, label, count in cells for _ in range(count)]
    return [[x] for x, _ in rows], [label for _, label in rows]


def check_fit():
    estimator = LogisticRegression().fit(*generate_rows())
    assert_close(estimator.intercept_ + estimator.coef_[0], MLE)
    errors = estimator.model_.std_errors
    assert_close([errors[term] for term in ("intercept", "x1", "x2", "x3")], MLE_ERRORS)


def check_summary():
    X, y = expand_counts([(0, "no", 6), (0, "yes", 3), (1, "no", 2), (1, "yes", 8)])
    estimator = LogisticRegression().fit(X, y)
    assert estimator.predict([[0], [1]]) == ["no", "yes"]
    assert_close(estimator.predict_proba([[1]]), [[0.2, 0.8]])
    assert_close(estimator.score(X, y), 14 / 19)
    # The odds ratio is 8, and its logarithm has the standard error √(1/6 + 1/3 + 1/2 + 1/8).
    row = next(line for line in estimator.summary().splitlines() if line.startswith("x1"))
    assert row.split() == ["x1", "2.079", "1.061", "0.0499", "8.000", "1.001", "to", "63.96"], row


def check_separated():
    for positives_at_zero in (0, 2):
        X, y = expand_counts([(0, 0, 4), (0, 1, positives_at_zero), (1, 1, 3)])
        # In a 2×2 table, Firth's estimate adds a half to each cell.
        firth = LogisticRegression(firth=True).fit(X, y)
        intercept = log((positives_at_zero + 0.5) / 4.5)
        assert_close(firth.intercept_ + firth.coef_[0], [intercept, log(3.5 / 0.5) - intercept])
        # A pure level gets two more observations, divided between the classes at their base rates.
        estimator = LogisticRegression().fit(X, y)
        assert_close(estimator.predict_proba([[1]])[0][0], 2 * (4 / len(y)) / (3 + 2))
        assert "x1" in estimator.model_.separated
        assert "separated" in estimator.summary()


def check_penalized():
    X, y = generate_rows()
    for l1, l2 in ((0, 3), (2, 0)):
        estimator = LogisticRegression(l1=l1, l2=l2).fit(X, y)
        residuals = [label - p for label, (_, p) in zip(y, estimator.predict_proba(X))]
        # At the optimum, the gradient of the log-likelihood equals that of the penalty.
        gradient = sum(residual * row[0] for residual, row in zip(residuals, X))
        assert_close(gradient, l1 + l2 * estimator.coef_[0][0], 10 * TOLERANCE)
    assert estimator.coef_[0][2] == 0


def check_multinomial():
    cells = [(0, "a", 4), (0, "b", 2), (0, "c", 2), (1, "a", 1), (1, "b", 3), (1, "c", 6)]
    estimator = LogisticRegression().fit(*expand_counts(cells))
    assert_close(estimator.predict_proba([[0], [1]]), [[0.5, 0.25, 0.25], [0.1, 0.3, 0.6]])
    assert_close(estimator.coef_, [[0], [log(6)], [log(12)]])


def check_linear():
    X, y = generate_rows()
    estimator = LinearRegression().fit(X, y)
    assert_close([estimator.intercept_, *estimator.coef_], LEAST_SQUARES)
    assert_close(estimator.score(X, y), R_SQUARED)
    assert "Least squares" in estimator.summary()


def check_stream():
    X, y = generate_rows()
    classifier = LogisticRegression()
    regressor = LinearRegression()
    for start in list(range(0, 100, 20)) * 12:
        batch = X[start : start + 20], y[start : start + 20]
        classifier.partial_fit(*batch, classes=[0, 1])
        regressor.partial_fit(*batch)
    assert_close(classifier.intercept_ + classifier.coef_[0], MLE, 1e-3 + TOLERANCE)
    assert_close([regressor.intercept_, *regressor.coef_], LEAST_SQUARES)


def check_saving():
    X, y = generate_rows()
    estimator = LogisticRegression().fit(X, y)
    estimator.model_.save("saved.json")
    loaded = purelogit.load("saved.json")
    row = dict(zip(["x1", "x2", "x3"], X[5]))
    assert_close(loaded.probability(row), estimator.predict_proba(X)[5][1])
    assert loaded.summary() == estimator.summary()


if __name__ == "__main__":
    warnings.simplefilter("ignore", purelogit.FitWarning)
    run_checks(globals(), [])
