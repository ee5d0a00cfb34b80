"""The lesson's page: its introduction, its table of contents and its six chapters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...core.errors import Diagnostic
from ...reporting.formatting import OptionFormatter
from ...reporting.markup import Markup, create_element
from ...reporting.page import (
    read_template,
    render_code,
    render_notice,
    render_page,
    render_paragraph,
)
from ...table_data import load_line_example, load_two_class_example
from .comparison_chapter import render_comparison_chapter
from .least_squares_chapters import render_diagonal_v_chapter, render_linear_chapter
from .lesson_data import LessonData
from .likelihood_chapter import render_likelihood_chapter
from .overfitting_chapter import render_overfitting_chapter
from .separation_chapter import render_separation_chapter


def render_lesson(
    user_data: LessonData | None = None,
    notes: Sequence[Diagnostic] = (),
    format_option: OptionFormatter = str,
) -> str:
    """Return the lesson as HTML, on the built-in examples and on `user_data`, if any.

    `notes` say how `user_data` was prepared, and `format_option` writes the options in notes.
    """
    line = LessonData.from_table_data(load_line_example()).dataset
    built_in_data = LessonData.from_table_data(load_two_class_example())
    raw_data = user_data or built_in_data
    data = raw_data.standardize() if raw_data.default_run.is_oscillating() else raw_data
    chapters = {
        "Gradient descent on a line": render_linear_chapter(line),
        "The sigmoid and the likelihood": render_likelihood_chapter(raw_data, data),
        "The diagonal-V update": render_diagonal_v_chapter(line),
        "Batch, stochastic and Newton steps": render_comparison_chapter(data, built_in_data),
        "Separation": render_separation_chapter(raw_data, built_in_data, format_option),
        "Overfitting and regularization": render_overfitting_chapter(),
    }

    body = list(_render_introduction(raw_data, is_user_data=user_data is not None))
    if notes:
        items = [create_element("li", note.render(format_option)) for note in notes]
        body.append(create_element("ul", *items))
    body.append(_render_contents(list(chapters)))
    for number, (title, parts) in enumerate(chapters.items(), start=1):
        heading = create_element("h2", f"{number}. {title}")
        body.append(create_element("section", heading, *parts, id=f"part-{number}"))

    style = read_template("lesson.css", package="purelogit.teaching")
    script = read_template("lesson.js", package="purelogit.teaching")
    return render_page("Logistic regression, step by step", body, style, script)


def _render_introduction(data: LessonData, is_user_data: bool) -> Iterator[Markup]:
    yield render_paragraph(
        "Each panel below shows a real run, with the Python that computed it. Drag its slider, "
        "press Play, or use the ← and → keys to move through the steps. Late in a long run little "
        "changes, so there a key skips some steps, and the counter says how many. After you choose "
        "a learning rate the arrow keys change that choice, until Tab moves on to the panel. "
        "In the code, l2 and Λ are the penalty of part 6, and are 0 until then."
    )
    yield create_element(
        "noscript", render_notice("Scripts are off, so each panel shows its last step.")
    )
    features = " and ".join(data.features)
    description = f"{len(data.y):,} rows, predicting {data.target} from {features}."
    if is_user_data:
        yield render_paragraph(
            f"Unless they say otherwise, parts 2, 4 and 5 run on your data: {description}"
        )
    else:
        yield render_paragraph(
            f"Parts 2, 4 and 5 run on built-in data: {description} For your own: ",
            render_code("purelogit lesson FILE -o lesson.html"),
        )


def _render_contents(titles: Sequence[str]) -> Markup:
    items = [
        create_element("li", create_element("a", title, href=f"#part-{number}"))
        for number, title in enumerate(titles, start=1)
    ]
    return create_element("nav", create_element("ol", *items))
