"""What every suite of properties shares: selecting them, running them and reporting a failure."""

from __future__ import annotations

import reprlib
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping

from ..core.conversion import to_finite_float
from ..core.errors import DataError, Diagnostic
from .arrays import to_plain_value

__tracebackhide__ = True  # makes pytest report the caller's line

# The name of one property, or of several.
type Names = str | Iterable[str]

# Each is tested exactly, and with one row over, which a loop over whole batches would drop.
BATCH_SIZES = (8, 10, 16, 20, 32, 50, 64, 100, 128, 200, 256, 500, 512, 1000, 1024)
ROW_COUNTS = sorted(
    {size + extra for size in BATCH_SIZES for extra in (0, 1)} | {31, 63, 127, 5001}
)
COLUMN_COUNTS = (5, 11, 21)

MAX_EXP_ARGUMENT = 709
EXP_OVERFLOW = Diagnostic(
    "exp_overflow", "exp overflows on a large score: rewrite it so that its argument is at most 0"
)

LINE_WIDTH = 100
MAX_VALUE_LENGTH = 600  # characters, above which a table is abbreviated
EDGE_ITEM_COUNT = 3  # shown at each end of an abbreviated list


class PropertyError(AssertionError):
    """A function broke the property `property_name` when it was called with `arguments`.

    `cause` is the likely cause, or None if the results point to none.
    """

    property_name: str
    arguments: Mapping[str, object]
    cause: Diagnostic | None


class Check:
    """One property of one function. Calling it raises PropertyError if the property is broken."""

    def __init__(self, name: str, run: Callable[[], None]) -> None:
        self.name = name
        self.__name__ = name  # pytest uses it as the id of a parameter
        self._run = run

    def __call__(self) -> None:
        self._run()

    def __repr__(self) -> str:
        return f"<check {self.name}>"


def select_names(available: Collection[str], properties: Names | None, exclude: Names) -> list[str]:
    """Return the `available` names that are in `properties`, if given, and not in `exclude`."""
    included = _to_names(available if properties is None else properties)
    excluded = _to_names(exclude)
    for name in included + excluded:
        if name not in available:
            raise DataError(
                "unknown_property",
                "there is no property {name}. The properties are {choices}",
                name=repr(name),
                choices=", ".join(available),
            )
    selected = [name for name in available if name in included and name not in excluded]
    if not selected:
        raise DataError("no_properties", "no property is selected, so nothing would be checked")
    return selected


def check_tolerance(tolerance: float) -> None:
    """Raise DataError unless `tolerance` is a positive finite number."""
    if to_finite_float(tolerance, "tolerance") <= 0.0:
        raise DataError(
            "invalid_tolerance", "tolerance must be positive, not {value}", value=tolerance
        )


def describe_exception(error: Exception) -> str:
    """Return the sentence that reports an exception in the function under test."""
    message = textwrap.shorten(str(error), 2 * LINE_WIDTH).rstrip(".")
    return f"It raised {type(error).__name__}: {message}."


def format_result(result: object) -> str:
    """Return a short text of whatever the function under test returned."""
    return reprlib.repr(to_plain_value(result))


def build_property_error(
    property_name: str,
    statement: str,
    description: str,
    arguments: Mapping[str, object],
    details: Mapping[str, object],
    cause: Diagnostic | None = None,
) -> PropertyError:
    """Return the error that shows the property, how it broke, the call, and the likely cause."""
    lines = [f"property '{property_name}' failed: {statement}.", description]
    is_abbreviated = any(len(repr(value)) > MAX_VALUE_LENGTH for value in arguments.values())
    max_length = LINE_WIDTH if is_abbreviated else MAX_VALUE_LENGTH
    for name, value in {**arguments, **details}.items():
        assignment = f"{name} = {_format_value(value, max_length)}"
        lines += textwrap.wrap(
            assignment, LINE_WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
    if is_abbreviated:
        lines.append("The complete table is in this error's `arguments`.")
    if cause is not None:
        lines.append(f"Likely cause: {cause}.")

    error = PropertyError("\n".join(lines))
    error.property_name = property_name
    error.arguments = arguments
    error.cause = cause
    return error


def _format_value(value: object, max_length: int) -> str:
    """Return repr(value), with only the ends of a list that exceeds `max_length` characters."""
    text = repr(value)
    if len(text) <= max_length or not isinstance(value, list) or len(value) <= 2 * EDGE_ITEM_COUNT:
        return text
    edge_items = value[:EDGE_ITEM_COUNT] + value[-EDGE_ITEM_COUNT:]
    items = [_format_value(item, LINE_WIDTH) for item in edge_items]
    items.insert(EDGE_ITEM_COUNT, f"... {len(value) - len(items)} more ...")
    return f"[{', '.join(items)}]"


def _to_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
