"""Source text for all the writers: templates, line layout, and safe handling of users' text."""

from __future__ import annotations

__lazy_modules__ = ["pkgutil"]  # SQL and Excel read no template file

import pkgutil
import re
from collections.abc import Iterable, Sequence
from string import Template

from ..core.errors import DataError

LINE_WIDTH = 96
INDENT = "    "
MAX_COMMENT_LENGTH = 80
COMMENT_PUNCTUATION = " .,:()[]^+-%"
DEFINITION_SEPARATOR = "\n\n\n"
# The name in `def name(`, `function name(`, `static int name(`, `const name =` or `name =`.
DEFINITION_NAME = re.compile(r"^(?=\w)[\w *]*?(\w+)(?:\(| =)", re.MULTILINE)


class _SourceTemplate(Template):
    delimiter = "@"  # JavaScript and regular expressions use `$`


def fill_template(template: str, **fields: object) -> str:
    """Return `template` with each `@name` replaced by that field, whose text is not scanned.

    >>> fill_template("f(@x, @y)", x="'@y'", y=2)
    "f('@y', 2)"
    """
    return _SourceTemplate(template).substitute(fields)


def render_template_file(file_name: str, **fields: object) -> str:
    """Return the text of `templates/<file_name>.tmpl`, filled and without its final line break."""
    # `importlib.resources` would take longer to import than a whole export takes to write.
    data = pkgutil.get_data("purelogit.export", f"templates/{file_name}.tmpl")
    assert data is not None  # the loaders of directories and zipapps both read data files
    template = b"\n".join(data.splitlines()).decode()  # a Windows checkout may have CRLF
    return fill_template(template, **fields)


def select_definitions(definitions: Sequence[str], code: str) -> list[str]:
    """Return those of `definitions` that `code` uses, directly or indirectly, in their order.

    >>> select_definitions(["A = 1", "B = 2", "def f(): return A"], "f()")
    ['A = 1', 'def f(): return A']
    """
    by_name = {DEFINITION_NAME.findall(definition)[0]: definition for definition in definitions}
    used_names: set[str] = set()
    pending = [code]
    while pending:
        words = set(re.findall(r"\w+", pending.pop()))
        new_names = (words & by_name.keys()) - used_names
        used_names |= new_names
        pending += [by_name[name] for name in new_names]
    return [definition for name, definition in by_name.items() if name in used_names]


def format_sequence(opening: str, items: Iterable[str], closing: str) -> str:
    """Return `items` with commas between brackets: on one line, or else on indented lines."""
    items = list(items)
    line = opening + ", ".join(items) + closing
    if len(line) <= LINE_WIDTH:
        return line
    lines = wrap_items(item.replace("\n", "\n" + INDENT) + "," for item in items)
    return "\n".join([opening, *lines, closing])


def wrap_items(items: Iterable[str]) -> list[str]:
    """Return indented lines that each hold as many items as fit.

    Unlike `textwrap`, this never breaks inside an item, which may be a string literal.
    """
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < LINE_WIDTH:
            lines[-1] += " " + item
        else:
            lines.append(INDENT + item)
    return lines


def join_indented(statements: Iterable[str]) -> str:
    """Return `statements` on separate lines, each indented by one level."""
    return "\n".join(INDENT + statement for statement in statements)


def format_power_of_ten(exponent: float) -> str:
    """Return a literal for about 10 to the power `exponent`, clipped to the normal floats.

    >>> format_power_of_ten(2), format_power_of_ten(-150.5), format_power_of_ten(400)
    ('100.0', '1e-150', '1e308')
    """
    if abs(exponent) < 20:
        return repr(10.0**exponent)
    return f"1e{int(max(-307, min(308, exponent)))}"


def sanitize_comment(text: str) -> str:
    """Return `text` without any character that could end or continue a comment in any language.

    >>> sanitize_comment("größe */ (cm)??/")
    'größe __ (cm)___'
    """
    return "".join(
        character if character.isalnum() or character in COMMENT_PUNCTUATION else "_"
        for character in text[:MAX_COMMENT_LENGTH]
    )


def check_encodable(text: str, language: str) -> None:
    """Raise DataError if `text` has a NUL or a lone surrogate, which a UTF-8 C string cannot."""
    if re.search("[\0\ud800-\udfff]", text):
        raise DataError(
            "unsupported_character",
            "{text!r} holds a character that {language} cannot represent: "
            "correct that name or level, or export to python or javascript",
            text=text[:60],
            language=language,
        )
