"""Checks of the core against known answers, in the Python that every runtime supports.

Usage: `PYTHON known_answers.py [NAME ...]`, with the package or a bundle on the path. Some checks
write a file in the current directory.
"""

import sys
from math import exp, log, sqrt

import purelogit

EPS = 1.0
while 1.0 + EPS / 2 != 1.0:
    EPS /= 2
TOLERANCE = 30 * sqrt(EPS)

# A third of the rows with x = 0 are positive, and two thirds of those with x = 1. Every loss has
# its minimum where the model predicts those fractions.
X = [[1, 0]] * 3 + [[1, 1]] * 3
Y = [0, 0, 1, 0, 1, 1]
OPTIMUM = [-log(2), log(4)]


def assert_close(actual, expected, tolerance=TOLERANCE):
    if isinstance(expected, list):
        assert len(actual) == len(expected), (actual, expected)
        for a, b in zip(actual, expected):
            assert_close(a, b, tolerance)
    else:
        assert abs(actual - expected) <= tolerance * max(1.0, abs(expected)), (actual, expected)


def assert_raises(error_type, text, action):
    """Assert that `action` raises `error_type`, with `text` in its rendered message."""
    try:
        action()
    except error_type as error:
        assert text in str(error), str(error)
    else:
        raise AssertionError("no error about " + text)


def load_fixture(name):
    return purelogit.load(__file__.replace("known_answers.py", name))


def check_matrix():
    from purelogit import DataError, Diagonal, Matrix, ShapeError

    A = Matrix([[1, 2], [3, 4]])
    assert (A @ A.T - 2 * A).tolist() == [[3, 7], [5, 17]]
    assert (Diagonal([2, 10]) @ A).tolist() == [[2, 4], [30, 40]]
    assert A.map(abs) == A
    assert A != "text"
    assert A[1, 0] == 3
    assert_raises(TypeError, "tuple", lambda: sum(A))
    assert repr(A) == "Matrix([[1.0, 2.0], [3.0, 4.0]])"
    assert_close(A.solve([5, 11]).flat, [1, 2])
    assert_raises(ShapeError, "2x2", lambda: A @ Matrix([[1, 2]]))
    assert_raises(DataError, "singular", lambda: Matrix([[1, 2], [2, 4]]).solve([1, 2]))


def check_special():
    from purelogit.special import log_sigmoid

    assert [purelogit.sigmoid(z) for z in (-800, 0, 800)] == [0, 0.5, 1]
    assert purelogit.softmax([900.0, 900.0, 0.0]) == [0.5, 0.5, 0]
    assert log_sigmoid(-800) == -800


def check_textbook():
    from purelogit.examples import two_classes
    from purelogit.textbook import log_likelihood

    textbook = purelogit.textbook
    assert two_classes() == purelogit.examples.two_classes()
    assert_close(log_likelihood(X, Y, [0, 0]), -6 * log(2))
    assert_close(textbook.newton(X, Y).weights.flat, OPTIMUM)
    assert_close(textbook.gradient_ascent(X, Y, alpha=0.8, steps=120).weights.flat, OPTIMUM)
    assert_close(textbook.diagonal_v_descent(X, Y, alpha=3, steps=150).weights.flat, OPTIMUM)
    assert_close(textbook.linear_descent(X, Y, alpha=0.2, steps=120).weights.flat, [1 / 3, 1 / 3])
    assert_close(textbook.stochastic_ascent(X, Y, alpha=1.0, steps=300).weights.flat, OPTIMUM, 0.3)
    assert_raises(
        purelogit.DataError, "step", lambda: textbook.linear_descent(X, Y, alpha=1e6, steps=99)
    )


def check_newton():
    if hasattr(purelogit, "minimize"):  # a single-file bundle has one namespace
        from purelogit import Objective, Point, minimize
    else:
        from purelogit.core.newton import Objective, Point, minimize

    class CrossEntropy(Objective):
        scales = (1.0, 1.0)

        def evaluate(self, beta):
            loss = 0.0
            gradient = [0.0, 0.0]
            hessian = [[0.0], [0.0, 0.0]]
            for x, y in zip(X, Y):
                p = purelogit.sigmoid(beta[0] * x[0] + beta[1] * x[1])
                loss -= log(p if y else 1 - p)
                for j in range(2):
                    gradient[j] += (p - y) * x[j]
                    for k in range(j + 1):
                        hessian[j][k] += p * (1 - p) * x[j] * x[k]
            return Point(beta, loss, gradient, hessian=hessian)

        def compute_hessian(self, point):
            return point.hessian

    objective = CrossEntropy()
    result = minimize(objective, objective.evaluate([1.0, -2.0]))
    assert result.converged
    assert_close(result.beta, OPTIMUM)
    assert_close(result.factor.invert(), [[1.5, -1.5], [-1.5, 3.0]])  # sums of 1/count


def check_scoring():
    model = load_fixture("small_model.json")
    assert isinstance(model, purelogit.Model)
    score = -3.794927101 + 2.475653707 * log(3) + 1.989994073  # from the file's coefficients
    assert_close(model.probability({"dose": 3, "group": "b"}), 1 / (1 + exp(-score)))
    assert model.predict([{"dose": "9", "group": "b"}]) == ["yes"]
    assert_raises(
        purelogit.DataError, "not seen", lambda: model.predict([{"dose": 1, "group": "z"}])
    )
    assert_raises(purelogit.DataError, "not JSON", lambda: load_fixture("known_answers.py"))


def check_raw_cells():
    model = load_fixture("raw_model.json")
    row = {"debt": "3,0", "town": "Oban", "note": "PAID, paid: Été", "day": "2/3/1970"}
    assert_close(model.scores(row), [-1 + (0.5 + 0.5 - 2 * 0.25) + 0.25 + (2 - 1.5) + 3])
    row = {"debt": -999, "town": "?", "note": None, "day": "1/3/1970"}
    assert_close(model.scores(row), [-1 + (0.25 + 0.5 + 0.125) - 0.75])
    assert model.probability(row) < 0.5
    assert model.predict([row]) == ["yes"]  # the threshold is 0.25


def check_learning():
    # Four rows have a mean of 10 and a sum of squares of 12. With a 15, those become 11 and 32.
    load_fixture("learning_model.json").learn({"y": 15}).save("updated.json")
    model = purelogit.load("updated.json")
    assert_close(model.predict([{}]), [11])
    assert_close(model.residual_sd, sqrt(32 / 4))
    assert_close(model.learn({"y": 5}).predict([{}]), [10])


def check_training():
    rows = [[x] for _, x in X]
    purelogit.train_model(rows, Y).save("trained.json")
    model = purelogit.load("trained.json")
    assert_close([model.coefficients["intercept"], model.coefficients["x1"]], OPTIMUM)
    assert model.learn({"x1": 1, "y": 1}).probability({"x1": 1}) > 0.7
    model = purelogit.train_model([[0]] * 4 + [[1]] * 5, "abccaabbc")
    assert isinstance(model, purelogit.Model)
    assert_close(model.probabilities({"x1": 0}), [0.25, 0.25, 0.5])
    assert_raises(purelogit.DataError, "l2", lambda: purelogit.train_model(rows, [0] * 4 + [1] * 2))
    assert_raises(purelogit.DataError, "once", lambda: purelogit.train_model(iter(rows), Y))


def run_checks(namespace, names):
    """Run the functions check_NAME in `namespace`, all of them if `names` is empty."""
    prefix = "check_"
    for name in names or sorted(key[len(prefix) :] for key in namespace if key.startswith(prefix)):
        namespace[prefix + name]()
        print(name, "ok")


if __name__ == "__main__":
    run_checks(globals(), sys.argv[1:])
