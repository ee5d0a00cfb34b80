"""Matrix and the textbook updates give the same output on MicroPython, from the source tree."""

import shutil

import pytest

from tests.support.cli import get_output, run_process
from tests.support.paths import ROOT

TRAINING_SCRIPT = """
from purelogit import textbook
X = [[1, i * 37 % 101 / 50 - 1, i * 53 % 97 / 48 - 1] for i in range(50)]
y = [int(x[1] + x[2] / 2 + i * 29 % 13 / 13 > 0.5) for i, x in enumerate(X)]
print(["%.9f" % w for w in textbook.gradient_ascent(X, y, history=False).weights.flat])
"""
COURSE_SCRIPT = """
from purelogit import ConvergenceError, Matrix, textbook
from purelogit.examples import two_classes
X, y = two_classes()
Y = Matrix.identity(3)[[int(label) + (x[1] > 1) for x, label in zip(X, y.flat)]]
signed = y.map(lambda label: 2 * label - 1)
class Step:
    def __call__(self, X, y, w, alpha):
        return textbook.linear_step(X, y, w, alpha)
def compute_cost(X, y, w):
    return (y - X @ w).T @ (y - X @ w)
for trace in (
    textbook.softmax_ascent(X, Y, steps=3, l2=2),
    textbook.stochastic_ascent(X, Y, steps=2, l2=2, batch_size=30),
    textbook.stochastic_ascent(X, signed, 0.01, steps=2, l2=2, shuffle=False),
    textbook.run(textbook.newton_step, X, signed, steps=3, l2=2),
    textbook.run(Step(), X, 3 * y, 1e-4, steps=3, objective=compute_cost),
):
    values = trace.weights.flat + trace.predict(X[:3]).flat
    values += [trace.objective(), trace.score(X, trace.y), trace.compute_loss(X, trace.y)]
    print(trace.name, trace.climbs, ["%.7f" % value for value in values])
for step in (Step(), lambda X, y, w, alpha: textbook.linear_step(X, y, w, -alpha)):
    try:
        textbook.run(step, X, y, steps=9, objective=compute_cost)
    except ConvergenceError as error:
        print(error.diagnostic.code)
"""
MATRIX_SCRIPT = """
from purelogit import Diagonal, Matrix, ShapeError, sigmoid, textbook
from purelogit.examples import line, two_classes
from purelogit.special import softmax
for X, y in (line(), two_classes()):
    print(["%.15g" % x for x in X.hstack(y).flat])
    print(X[0] == tuple(X[0]), sigmoid(0.5 * X[:1, :1]).shape)
for train in (textbook.newton, textbook.stochastic_ascent):
    print(["%.9f" % w for w in train(X, y, steps=3).weights.flat])
print(Matrix.ones(13, 13), Diagonal(range(13)), softmax(Matrix.zeros(2, 2)))
for expression in ("y[0] == 1", "y[0] != 1", "not y[0]", "2 * X[0]", "X[y == 1]", "X[[True]]",
                   "X @ X", "1 - X"):
    try:
        eval(expression)
    except (TypeError, ShapeError) as error:
        print(error)
"""


@pytest.mark.external
@pytest.mark.skipif(not shutil.which("micropython"), reason="micropython is not installed")
@pytest.mark.parametrize(
    ("script", "heap_kb"),
    [(TRAINING_SCRIPT, 128), (COURSE_SCRIPT, 384), (MATRIX_SCRIPT, 384)],
    ids=["training", "course", "matrix"],
)
def test_output_equals_that_of_cpython(script, heap_kb, capsys, tmp_path):
    exec(script, {})
    command = ["micropython", "-X", f"heapsize={heap_kb}K", "-c", script]
    process = run_process(command, tmp_path, MICROPYPATH=ROOT)
    assert get_output(process) == capsys.readouterr().out
