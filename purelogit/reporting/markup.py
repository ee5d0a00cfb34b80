"""Building HTML and SVG elements. Any string that is not `Markup` is text, and is escaped."""

from __future__ import annotations

import html

from .formatting import escape_unprintable

type AttributeValue = str | float | None

_VOID_ELEMENTS = frozenset({"br", "input", "link", "meta", "wbr"})


class Markup(str):
    """Trusted HTML or SVG, which is inserted into an element without escaping."""


def join_markup(*parts: str) -> Markup:
    """Return the concatenation of `parts`, escaping those that are not `Markup`."""
    return Markup("".join(map(_escape_text, parts)))


def create_element(name: str, /, *children: str, **attributes: AttributeValue) -> Markup:
    """Return the element `name` with these `children` and `attributes`.

    The keyword `font_size` becomes the attribute font-size, and `class_` becomes class. An
    attribute whose value is None is omitted, and a number is written as a pixel coordinate.

    >>> create_element("text", "a < b", x=1.26, class_="note")
    '<text x="1.3" class="note">a &lt; b</text>'
    """
    attribute_text = "".join(
        _format_attribute(keyword, value)
        for keyword, value in attributes.items()
        if value is not None
    )
    if name in _VOID_ELEMENTS:
        return Markup(f"<{name}{attribute_text}>")
    return Markup(f"<{name}{attribute_text}>{join_markup(*children)}</{name}>")


def format_coordinate(value: float) -> str:
    """Return `value` rounded to a tenth of a pixel, without a trailing ".0"."""
    return f"{value:.1f}".removesuffix(".0")


def _escape_text(part: str) -> str:
    if isinstance(part, Markup):
        return part
    return html.escape(escape_unprintable(part))


def _format_attribute(keyword: str, value: str | float) -> str:
    name = keyword.rstrip("_").replace("_", "-")
    text = _escape_text(value) if isinstance(value, str) else format_coordinate(value)
    return f' {name}="{text}"'
