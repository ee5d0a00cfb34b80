"""A matrix as text and as an HTML table. A large one shows only its corners."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .type_aliases import Vector

    EntryGetter = Callable[[int, int], float]

_MAX_FULL_SIZE = 12
_EDGE_SIZE = 4
_MAX_LINE_LENGTH = 72


def format_matrix(shape: tuple[int, int], get_entry: "EntryGetter") -> str:
    """Return the call that builds a matrix: on one line if it is short, else in aligned columns."""
    m, n = shape
    column_indices = _select_indices(n)
    rows = []
    for i in _select_indices(m):
        if i is not None:
            rows.append(["..." if j is None else repr(get_entry(i, j)) for j in column_indices])

    comment = _format_shape_comment(m, n)
    one_line = "Matrix([" + ", ".join([_format_row(row) for row in rows]) + "])"
    if len(one_line) <= _MAX_LINE_LENGTH and not comment:
        return one_line

    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = []
    for row in rows:
        padded = [" " * (width - len(cell)) + cell for cell, width in zip(row, widths)]
        lines.append(_format_row(padded))
    if m > _MAX_FULL_SIZE:
        lines.insert(_EDGE_SIZE, "...")
    return "Matrix([" + ",\n        ".join(lines) + "])" + comment


def format_diagonal(diagonal: "Vector") -> str:
    """Return the call that builds the Diagonal of these entries."""
    n = len(diagonal)
    cells = ["..." if i is None else repr(diagonal[i]) for i in _select_indices(n)]
    return "Diagonal(" + _format_row(cells) + ")" + _format_shape_comment(n, n)


def render_matrix_html(shape: tuple[int, int], get_entry: "EntryGetter") -> str:
    """Return a matrix as an HTML table, to six significant digits, with its shape as caption."""
    m, n = shape
    html = f'<table style="text-align:right"><caption>{m}&times;{n}</caption>'
    for i in _select_indices(m):
        html += "<tr>"
        for j in _select_indices(n):
            if i is None:
                html += "<td>&vellip;</td>"
            elif j is None:
                html += "<td>&hellip;</td>"
            else:
                html += f"<td>{get_entry(i, j):.6g}</td>"
        html += "</tr>"
    return html + "</table>"


def _select_indices(size: int) -> "list[int | None]":
    """Return the indices to show along one axis. None stands for the omitted middle."""
    indices: "list[int | None]" = list(range(min(size, _MAX_FULL_SIZE)))
    if size > _MAX_FULL_SIZE:
        indices = indices[:_EDGE_SIZE] + [None]
        indices.extend(range(size - _EDGE_SIZE, size))
    return indices


def _format_row(cells: list[str]) -> str:
    return "[" + ", ".join(cells) + "]"


def _format_shape_comment(m: int, n: int) -> str:
    """Return a comment that gives the shape, if some entries are omitted."""
    return f"  # {m}x{n}" if max(m, n) > _MAX_FULL_SIZE else ""
