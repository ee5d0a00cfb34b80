"""Logistic regression in pure Python, from scratch, with no dependencies."""

# MicroPython runs this file too, so it keeps to the same subset of Python as `core`.
import sys

from .core.compat import IS_MICROPYTHON
from .core.errors import ConvergenceError, DataError, ShapeError
from .version import VERSION

if not IS_MICROPYTHON:
    if sys.version_info < (3, 12):  # noqa: UP036 (pip does not check a clone or a zipapp)
        raise ImportError("purelogit requires Python 3.12+. For older ones, see docs/embedding.md")
    from .errors import FitWarning  # MicroPython has no UserWarning

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import textbook
    from .api import evaluate, fit
    from .core.diagonal import Diagonal
    from .core.matrix import Matrix
    from .core.special import sigmoid, softmax
    from .estimators.regression import LinearRegression, LogisticRegression
    from .model import Model, load, train_model
    from .table_data import load_matrices

__version__ = VERSION

__all__ = [
    "ConvergenceError",
    "DataError",
    "Diagonal",
    "FitWarning",
    "LinearRegression",
    "LogisticRegression",
    "Matrix",
    "Model",
    "ShapeError",
    "evaluate",
    "fit",
    "load",
    "load_matrices",
    "sigmoid",
    "softmax",
    "textbook",
    "train_model",
]

# The module that defines each public name, which is imported on first use. The second table takes
# precedence, except on MicroPython, where a name that only it lists is a stub.
_CORE_MODULE_NAMES = {
    "Diagonal": "core.diagonal",
    "Matrix": "core.matrix",
    "Model": "core.model",
    "load": "core.load",
    "sigmoid": "core.special",
    "softmax": "core.special",
    "train_model": "core.train",
    "examples": "examples",
    "special": "special",
    "textbook": "textbook",
}
_FULL_MODULE_NAMES = {
    "FitWarning": "errors",
    "LinearRegression": "estimators.regression",
    "LogisticRegression": "estimators.regression",
    "Model": "model",
    "evaluate": "api",
    "fit": "api",
    "load": "model",
    "load_matrices": "table_data",
    "plots": "plots",
    "preprocessing": "preprocessing",
    "strategies": "strategies",
    "testing": "testing",
    "train_model": "model",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name in _FULL_MODULE_NAMES and not IS_MICROPYTHON:
            module_name = _FULL_MODULE_NAMES[name]
        elif name in _CORE_MODULE_NAMES:
            module_name = _CORE_MODULE_NAMES[name]
        elif name in _FULL_MODULE_NAMES:
            from .core.stubs import build_stub

            globals()[name] = build_stub(name)
            return globals()[name]
        else:
            raise AttributeError(f"module 'purelogit' has no attribute '{name}'")
        # MicroPython has no importlib.
        module = __import__(f"{__name__}.{module_name}", None, None, ["__name__"])
        globals()[name] = module if module_name == name else getattr(module, name)
        return globals()[name]

    def __dir__():
        return __all__ + ["__version__"]
