"""Fitting `train_model` into a heap that the training rows nearly fill. CPython needs none of it.

Such a heap has room for the trainer's code, but not beside the code that converts or saves its
result. Model's code may not fit at all until the caller has deleted the rows.
"""

import gc
import sys

from .compat import IS_MICROPYTHON

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .deferred_model import DeferredModel
    from .model import Model
    from .train_estimate import Estimate

MIN_FREE_HEAP = 128 * 1024  # in bytes: enough to import Model and build one
_TRAINER_MODULES = """train_data train_columns train_loss train_existence train_estimate
train_saved_form deferred_model newton cholesky special compact_vectors"""


def remove_trainer_modules() -> None:
    """On MicroPython, free the code of the trainer's modules, unless an object refers to it."""
    if not IS_MICROPYTHON:
        return
    package = __name__[: __name__.rfind(".")]
    for name in _TRAINER_MODULES.split():
        if sys.modules.pop(f"{package}.{name}", None):
            delattr(sys.modules[package], name)
    gc.collect()  # or the next import would fragment the little that is free


def build_model_within_heap(estimate: "Estimate") -> "Model | DeferredModel":
    """Return the Model of `estimate`, or a proxy for it if less than MIN_FREE_HEAP is free."""
    remove_trainer_modules()
    if not TYPE_CHECKING and IS_MICROPYTHON and gc.mem_free() < MIN_FREE_HEAP:
        from .deferred_model import DeferredModel

        remove_trainer_modules()  # so that the proxy's code is freed with the proxy
        return DeferredModel(estimate)
    from .model import Model
    from .train_saved_form import build_trained_model

    return build_trained_model(estimate, Model)
