"""Floating-point limits, and the functions that differ between CPython and MicroPython."""

import math
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from .type_aliases import Vector

# True on its forks too, such as CircuitPython. PEP 421 requires `cache_tag` of a full Python.
IS_MICROPYTHON = not hasattr(sys.implementation, "cache_tag")


def _measure_epsilon() -> float:
    epsilon = 1.0
    while 1.0 + epsilon / 2 != 1.0:
        epsilon /= 2
    return epsilon


EPS = _measure_epsilon()  # 2.2e-16 in double precision, 1.2e-7 in single precision
EXP_LIMIT = 700.0 if EPS < 1e-10 else 80.0  # exp() of a larger argument may overflow
MAX_EXP_VALUE = math.exp(EXP_LIMIT)
INF = float("inf")
FLOAT_TYPECODE = "d" if EPS < 1e-10 else "f"  # of an `array` that stores a float exactly


def _compute_log1p(x: float) -> float:
    rounded = 1.0 + x
    if rounded == 1.0:
        return x
    # Dividing by the increment that was really added to 1 cancels the rounding error of the sum.
    return math.log(rounded) * (x / (rounded - 1.0))


def _compute_dot(a: "Vector", b: "Vector") -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


# MicroPython's math module has none of these three, and `sumprod` needs CPython 3.12.
log1p: "Callable[[float], float]" = getattr(math, "log1p", _compute_log1p)
fsum: "Callable[[Iterable[float]], float]" = getattr(math, "fsum", sum)
dot: "Callable[[Vector, Vector], float]" = getattr(math, "sumprod", _compute_dot)

if TYPE_CHECKING or not IS_MICROPYTHON:
    from operator import itemgetter as itemgetter
    from operator import mul as mul
    from operator import sub as sub

    format_float = repr
    copy_vector: "Callable[[Vector], list[float]]" = list

else:
    import gc
    from array import array

    def copy_vector(values):
        """Return `values` as an array, which has a fifth of a list's size and no float objects."""
        return array(FLOAT_TYPECODE, values)

    def format_float(x):
        """Return a short decimal form of `x`. Here repr(72.6) is 72.59999999999999."""
        text = f"{x:.15g}" if EPS < 1e-10 else f"{x:.6g}"
        return text if float(text) == x else repr(x)

    def mul(a, b):
        """Return a * b."""
        return a * b

    def sub(a, b):
        """Return a - b."""
        return a - b

    def itemgetter(*keys):
        """Return a function that lists the items of a record at `keys`."""
        return lambda record: [record[key] for key in keys]

    # If garbage is collected only when a small heap is full, it fragments the heap until no block
    # is large enough to compile a module. A threshold that the application has set is kept.
    _heap_size = gc.mem_alloc() + gc.mem_free()
    if _heap_size < 1024 * 1024 and hasattr(gc, "threshold") and gc.threshold() < 0:
        gc.threshold(_heap_size // 32)  # a collection takes time in proportion to the heap
