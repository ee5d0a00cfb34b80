"""A scorer as an ES2020 module, and its TypeScript declarations."""

from __future__ import annotations

import json
from collections.abc import Iterable

from ..core.dates import MONTH_NAMES
from ..core.labels import MISSING_CODES
from ..core.numerals import GROUP_SEPARATORS
from .characters import WHITESPACE, Ranges, build_numeral_pattern
from .expression_writer import ExpressionWriter, build_operator_formats
from .ir import DOUBLE_TOLERANCE, MAX_EXACT_INTEGER, InputColumn, ScoringProgram
from .script_writer import ScriptWriter
from .source_text import DEFINITION_SEPARATOR, format_sequence, join_indented, render_template_file


def write_javascript(program: ScoringProgram) -> str:
    """Return the source text of a JavaScript module that runs `program`."""
    return _JavaScriptWriter(program).write()


def write_declarations(program: ScoringProgram) -> str:
    """Return the TypeScript declarations of the module that `write_javascript` returns."""
    if program.is_classifier:
        entry_points = render_template_file(
            "classifier.d.ts",
            labels=format_sequence("[", map(_format_scalar, program.labels), "]"),
            probabilities=format_sequence("[", ["number"] * len(program.labels), "]"),
        )
    else:
        entry_points = render_template_file("value.d.ts", description=program.value_description)
    if program.threshold is not None:
        entry_points += "\n\nexport declare const THRESHOLD: number;"
    declarations = render_template_file(
        "scorer.d.ts",
        title=program.title,
        properties=join_indented(_format_property(column, program) for column in program.inputs),
        entry_points=entry_points,
    )
    return declarations + "\n"


def _format_property(column: InputColumn, program: ScoringProgram) -> str:
    if column.date_order:
        cell_type = "Date | Cell"
    elif any(word_sum.column is column for word_sum in program.word_sums):
        cell_type = "string | null"
    else:
        cell_type = "Cell"
    return f"{_format_scalar(column.name)}{'?' if column.is_optional else ''}: {cell_type};"


def _format_scalar(value: object) -> str:
    literal = json.dumps(value, ensure_ascii=not str(value).isprintable())
    return literal.replace("<", "\\u003c")  # `</` could end a page's script element


def _format_ranges(ranges: Ranges) -> str:
    return "".join(f"\\u{{{first:x}}}-\\u{{{last:x}}}" for first, last in ranges)


class _JavaScriptWriter(ScriptWriter):
    file_suffix = "js"
    statement_end = ";"
    can_normalize_unicode = True
    expression_writer = ExpressionWriter(build_operator_formats("Number({})", "Math.{}".format))
    argmax_expression = "probabilities.indexOf(Math.max(...probabilities))"
    threshold_expression = "Number(probabilities[1] >= THRESHOLD)"

    def load_library(self) -> list[str]:
        tokenizer = self.program.tokenizer
        is_normalized = tokenizer is not None and tokenizer.spellings is not None
        library = render_template_file(
            "library.js",
            tolerance=DOUBLE_TOLERANCE,
            missing_codes=self.format_literal(MISSING_CODES),
            month_names=self.format_literal(MONTH_NAMES),
            whitespace=json.dumps(WHITESPACE),
            group_separators=json.dumps(GROUP_SEPARATORS).strip('"'),
            max_exact_integer=f"{MAX_EXACT_INTEGER:g}",
            numeral_pattern=build_numeral_pattern(digits=r"\p{Nd}"),
            letters=_format_ranges(tokenizer.letter_ranges if tokenizer else ()),
            unspaced_characters=_format_ranges(tokenizer.unspaced_ranges if tokenizer else ()),
            normalization=".normalize()" if is_normalized else "",
        )
        return library.split(DEFINITION_SEPARATOR)

    def get_classes(self) -> tuple[object, ...]:
        return self.program.labels  # strings, since a long integer would lose digits

    def format_function_name(self, name: str) -> str:
        first_word, *other_words = name.split("_")
        return first_word + "".join(word.capitalize() for word in other_words)

    def format_scalar(self, value: object) -> str:
        return _format_scalar(value)

    def format_mapping(self, pairs: Iterable[tuple[str, str]]) -> str:
        return format_sequence("new Map([", (f"[{key}, {value}]" for key, value in pairs), "])")

    def format_lambda(self, parameters: str, body: str) -> str:
        return f"({parameters}) => {body}"

    def format_declaration(self, name: str, value: str, is_public: bool = False) -> str:
        declaration = f"const {name} = {value};"
        return f"export {declaration}" if is_public else declaration
