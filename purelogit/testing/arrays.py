"""Passing NumPy arrays to a function under test, and reading its results, without importing NumPy.

A function that is written with NumPy has imported it, so it is in `sys.modules` when it is needed.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy

from ..core.arguments import to_matrices
from ..core.matrix import Matrix, build_matrix, to_matrix
from ..core.type_aliases import DuckTyped

__tracebackhide__ = True  # makes pytest report the caller's line

# A function under test. It may take lists, matrices or arrays, and its result is validated.
type UserFunction = Callable[..., DuckTyped]
# Sample arguments, whose types and shapes are those that a function is to receive.
type Prototypes = Sequence[DuckTyped]


def is_array(value: object) -> bool:
    """Return whether `value` is a NumPy array."""
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray)


def to_array(values: DuckTyped) -> DuckTyped:
    """Return a Matrix or a list as a new NumPy array. A `numpy.matrix` keeps its type."""
    rows = values.tolist() if isinstance(values, Matrix) else values
    return sys.modules["numpy"].array(rows, subok=True)


def to_plain_value(value: DuckTyped) -> DuckTyped:
    """Return an array, or a sequence that holds arrays, as nested lists. Leave other values."""
    if isinstance(value, list | tuple):
        return [to_plain_value(item) for item in value]
    return value.tolist() if is_array(value) else value


def flatten_entries(values: DuckTyped) -> DuckTyped:
    """Return the entries of a Matrix or an array as a flat list, and anything else unchanged."""
    if isinstance(values, Matrix):
        return values.flat
    return [entry.item() for entry in values.flat] if is_array(values) else values


def extract_scalar(value: DuckTyped) -> DuckTyped:
    """Return the sole entry of a Matrix or an array, such as rᵀr, and anything else unchanged."""
    if isinstance(value, Matrix) or is_array(value):
        entries = flatten_entries(value)
        return entries[0] if len(entries) == 1 else value
    return value


@contextmanager
def filter_runtime_warnings() -> Iterator[None]:
    """Ignore NumPy's overflow warnings, which finite differences cause at their longest steps."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


def wrap_point_function(
    function: UserFunction, at: DuckTyped, point: list[float], result_size: int
) -> Callable[[list[float]], DuckTyped]:
    """Return `function` as a function of a flat list. `point` holds the entries of `at`."""

    def call_with_prototypes(prototypes: Prototypes, entries: list[float] = point) -> DuckTyped:
        return function(_convert_entries(entries, prototypes[0]))

    plain = at if isinstance(at, Matrix) else point
    candidates = _generate_candidates([at], [plain], array_layouts=[[plain]])
    prototypes = _select_prototypes(call_with_prototypes, candidates, result_size)
    return lambda entries: call_with_prototypes(prototypes, entries)


def wrap_problem_function(
    function: UserFunction, problem: Sequence[DuckTyped], *settings: float, result_size: int
) -> UserFunction:
    """Return `function` as a function of the matrices X, y and w, and of any further arguments.

    `problem` is the caller's (X, y, w), and `settings` are sample values of the further arguments.
    """
    X, y, w = matrices = to_matrices(*problem)

    def call_with_prototypes(prototypes: Prototypes) -> DuckTyped:
        return function(*map(_convert_matrix, matrices, prototypes), *settings)

    has_vectors = y.shape[1] == 1
    array_layouts: list[Prototypes] = [(X, y.flat, w.flat), matrices] if has_vectors else [matrices]
    candidates = _generate_candidates(problem, matrices, array_layouts)
    prototypes = _select_prototypes(call_with_prototypes, candidates, result_size)

    def call_function(X: Matrix, y: Matrix, w: Matrix, *settings: float) -> DuckTyped:
        return function(*map(_convert_matrix, (X, y, w), prototypes), *settings)

    return call_function


def should_pass_arrays(
    function: UserFunction, lists: Sequence[DuckTyped], result_size: int
) -> bool:
    """Return whether `function` fails on the arguments `lists`, but works on them as arrays."""

    def call_with_prototypes(prototypes: Prototypes) -> DuckTyped:
        return function(*deepcopy(prototypes))

    candidates = _generate_candidates(lists, lists, array_layouts=[lists])
    return is_array(_select_prototypes(call_with_prototypes, candidates, result_size)[0])


def _select_prototypes(
    call: Callable[[Prototypes], DuckTyped], candidates: Iterable[Prototypes], result_size: int
) -> Prototypes:
    """Return the first candidate for which `call` gives `result_size` finite numbers.

    If there is none, return the first candidate, so that the check reports how that one fails.
    """
    rejected = []
    for candidate in candidates:
        with suppress(Exception):
            result = to_plain_value(call(candidate))
            entries = to_matrix(result).flat if isinstance(result, Iterable) else [float(result)]
            if len(entries) == result_size:
                return candidate
        rejected.append(candidate)
    return rejected[0]


def _generate_candidates(
    given: Prototypes, plain: Prototypes, array_layouts: Iterable[Prototypes]
) -> Iterator[Prototypes]:
    """Yield the types to try: the caller's arrays, then lists or matrices, then new arrays."""
    if any(map(is_array, given)):
        yield [to_array(value) for value in given]
    yield plain
    if "numpy" in sys.modules:
        for layout in array_layouts:
            yield [to_array(value) for value in layout]


def _convert_matrix(A: Matrix, prototype: DuckTyped) -> DuckTyped:
    return _convert_entries(A.flat, prototype) if is_array(prototype) else A


def _convert_entries(entries: list[float], prototype: DuckTyped) -> DuckTyped:
    """Return a copy of `entries` with the type and shape of `prototype`: by default, a list."""
    if is_array(prototype):
        return to_array(entries).reshape(prototype.shape).view(type(prototype))
    if isinstance(prototype, Matrix):
        return build_matrix(list(entries), prototype.shape)
    return list(entries)
