"""Checks for your own implementation of logistic regression, or of any part of it.

`check_trainer`, `check_softmax_trainer` and `check_predictor` run suites of properties, and need
hypothesis. `check_step`, `check_gradient`, `check_hessian` and `assert_close` do not.

    trainers, predictors     the public suites
    trainer_properties       the named properties: each is an assertion on some scenarios
    trainer_assertions       optimality, invariance and the other assertions
    trainer_cases            the tables of each scenario, which `simulation` draws
    trainer_calls            calling a trainer and reading its result
    likelihood               the closed-form gradient that decides whether a result is right
    causes                   the likely cause of a wrong result
    properties, search       selecting properties and reporting failures; running hypothesis
    derivatives              the checks that use `finite_differences`
    assertions, arrays       comparing results; passing NumPy arrays
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .assertions import assert_close
from .derivatives import check_gradient, check_hessian, check_step
from .properties import PropertyError

if TYPE_CHECKING:
    from .predictors import check_predictor as check_predictor
    from .predictors import list_predictor_checks as list_predictor_checks
    from .trainers import check_softmax_trainer as check_softmax_trainer
    from .trainers import check_trainer as check_trainer
    from .trainers import list_softmax_trainer_checks as list_softmax_trainer_checks
    from .trainers import list_trainer_checks as list_trainer_checks

# The suites are omitted, so that `import *` works without hypothesis.
__all__ = ["PropertyError", "assert_close", "check_gradient", "check_hessian", "check_step"]

# The module of each name that needs hypothesis, which is imported on first use.
_SUITE_MODULE_NAMES = {
    "check_predictor": ".predictors",
    "check_softmax_trainer": ".trainers",
    "check_trainer": ".trainers",
    "list_predictor_checks": ".predictors",
    "list_softmax_trainer_checks": ".trainers",
    "list_trainer_checks": ".trainers",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _SUITE_MODULE_NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_SUITE_MODULE_NAMES[name], __name__), name)
