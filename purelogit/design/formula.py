"""The parser of model formulas such as `y ~ a*b + log(c)`. It never evaluates them as Python.

The grammar is a subset of R's, from the lowest precedence to the highest:

    formula     = response "~" sum
    response    = factor | "cbind(" name "," name ["-" name] ")"
    sum         = ["+" | "-"] summand {("+" | "-") summand}
    summand     = "strata(" name ")" | crossing
    crossing    = interaction {"*" interaction}
    interaction = power {":" power}
    power       = atom ["^" integer]
    atom        = "0" | "1" | "." | "(" sum ")" | factor
    factor      = name | "C(" name ")" | "ns(" arithmetic "," df ")" | function "(" arithmetic ")"
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..core.errors import DataError, Option
from ..core.expressions import UNARY_FUNCTIONS, is_expression
from ..core.labels import parse_float
from ..core.type_aliases import Expression
from .factor_specification import FactorKind, FactorSpecification, TermSpecification

MAX_FORMULA_LENGTH = 100_000
MAX_NESTING_DEPTH = 50
MAX_TERMS = 100_000
MAX_INTERACTION_ORDER = 20
MAX_CALL_TOKENS = 200
MAX_SPLINE_DF = 50
POLYNOMIAL_POWERS = range(2, 50)  # any other exponent in I(x^k) makes it a general transform

SYNTAX_SUMMARY = (
    "A formula has the form y ~ a + b + a:b, and may use a*b, (a + b)^2, - 1, ., C(), ns(x,4), "
    "log(x+1), sqrt(), I((x-25)/10) and strata(). Put a name with spaces or symbols in "
    "`back quotes`."
)

_SYMBOL_PATTERN = r"\*\*|[<>=!]=|[~+\-*:^(),/|<>=!`]"
_TOKEN_PATTERN = "|".join(
    [
        r"`[^`]+`",  # a quoted name
        _SYMBOL_PATTERN,
        r"(?:\d+\.?\d*|\.\d+)[eE][+-]\d+",  # a number whose exponent has a sign
        r"[^\s~+\-*:^(),/|<>=!`]+",  # a name, or any other number
    ]
)
_END = ""  # the token that follows the text
_OPERATORS_BY_PRECEDENCE = (("<", "<=", ">", ">=", "==", "!="), ("+", "-"), ("*", "/"))

type NameResolver = Callable[[str], str]
# During parsing, a term is the set of its factors' indices, in order of first appearance.
type _Term = frozenset[int]


class Formula(NamedTuple):
    """A parsed formula, with its terms in R's order.

    `named_columns` are the features that the text names, as opposed to those that `.` adds.
    `cbind(yes, no)` sets `failures`, and `cbind(yes, n - yes)` sets `trials`. `strata` is the
    column in `strata()`, which is not among the terms.
    """

    response: FactorSpecification
    terms: tuple[TermSpecification, ...]
    named_columns: frozenset[str]
    failures: str | None
    trials: str | None
    strata: str | None


class _Response(NamedTuple):
    factor: FactorSpecification
    failures: str | None = None
    trials: str | None = None


def parse_formula(text: str, resolve_name: NameResolver, dot_columns: Sequence[str]) -> Formula:
    """Return the parsed `text`, in which `.` expands to the `dot_columns` outside the response.

    `resolve_name` returns a column's name as the table has it. A bare name is parsed as a
    numeric factor, because only the table can determine whether it is categorical.

    >>> formula = parse_formula("y ~ a*b - 1", resolve_name=str, dot_columns=[])
    >>> [[factor.column for factor in term] for term in formula.terms]
    [['a'], ['b'], ['a', 'b']]
    """
    tokens = _TokenStream(text)
    response = _parse_response(tokens, resolve_name)
    tokens.require("~")

    response_columns = (response.factor.column, response.failures, response.trials)
    feature_columns = [name for name in dot_columns if name not in response_columns]
    parser = _TermParser(tokens, resolve_name, feature_columns)
    terms = parser.parse_terms()
    tokens.require(_END)
    return Formula(
        response=response.factor,
        terms=terms,
        named_columns=frozenset(parser.named_columns),
        failures=response.failures,
        trials=response.trials,
        strata=parser.strata,
    )


class _TokenStream:
    """The tokens of a formula, read from left to right. `consumed` holds those already read.

    `depth` is the number of parentheses that they leave open.
    """

    def __init__(self, text: str) -> None:
        if len(text) > MAX_FORMULA_LENGTH:
            raise DataError(
                "formula_too_long",
                "the formula has {length:,} characters, and the limit is {limit:,}: "
                "write . for all the other columns",
                length=len(text),
                limit=MAX_FORMULA_LENGTH,
            )
        # Two end markers, because the parser looks up to two tokens ahead.
        self._tokens: list[str] = [*re.findall(_TOKEN_PATTERN, text), _END, _END]
        self.depth = 0
        self.consumed: list[str] = []

    def get_lookahead(self, distance: int = 0) -> str:
        """Return the token that is `distance` positions after the next one, without reading it."""
        return self._tokens[len(self.consumed) + distance]

    def read(self) -> str:
        """Return the next token, and consume it."""
        token = self.get_lookahead()
        self.consumed.append(token)
        if token == "(":
            self.depth += 1
        elif token == ")":
            self.depth -= 1
        if self.depth > MAX_NESTING_DEPTH:
            raise DataError(
                "formula_nested_too_deeply",
                "formula: parentheses are nested more than {limit} deep",
                limit=MAX_NESTING_DEPTH,
            )
        return token

    def read_if(self, *candidates: str) -> str | None:
        """Return and consume the next token if it is one of `candidates`, and otherwise None."""
        return self.read() if self.get_lookahead() in candidates else None

    def is_at_call(self, function: str) -> bool:
        """Return True if the next tokens start a call of `function`."""
        return self.get_lookahead() == function and self.get_lookahead(1) == "("

    def require(self, expected: str) -> None:
        """Consume the next token, or raise DataError if it is not `expected`."""
        if self.get_lookahead() != expected:
            description = "'+' or the end" if expected == _END else f"'{expected}'"
            raise self._make_syntax_error(description)
        self.read()

    def read_name(self, description: str = "a column name") -> str:
        """Return the next token, which must be a name, without its back quotes."""
        token = self.get_lookahead()
        if token == _END or re.fullmatch(_SYMBOL_PATTERN, token):
            raise self._make_syntax_error(description)
        return self.read().strip("`")

    def read_integer(self, maximum: int, description: str) -> int:
        """Return the next token, which must be an integer from 1 to `maximum`."""
        if parse_float(self.get_lookahead()) not in range(1, maximum + 1):
            raise self._make_syntax_error(f"{description}, from 1 to {maximum},")
        return int(float(self.read()))

    def _make_syntax_error(self, expected: str) -> DataError:
        token = self.get_lookahead()
        return DataError(
            "formula_syntax",
            "formula: expected {expected} but found {actual}. {summary}",
            expected=expected,
            actual="the end" if token == _END else f"'{token}'",
            summary=SYNTAX_SUMMARY,
        )


def _parse_response(tokens: _TokenStream, resolve_name: NameResolver) -> _Response:
    """Return the left side of the formula."""
    if not tokens.is_at_call("cbind"):
        return _Response(_parse_factor(tokens, resolve_name))

    tokens.require("cbind")
    tokens.require("(")
    successes = FactorSpecification(resolve_name(tokens.read_name()))
    tokens.require(",")
    second_column = resolve_name(tokens.read_name())
    if not tokens.read_if("-"):
        response = _Response(successes, failures=second_column)
    elif resolve_name(tokens.read_name()) == successes.column:
        response = _Response(successes, trials=second_column)
    else:
        raise DataError(
            "invalid_cbind", "formula: write cbind(yes, no), or cbind(yes, trials - yes)"
        )
    tokens.require(")")
    return response


class _TermParser:
    """A recursive descent parser for the right side of a formula, with a method for each rule."""

    def __init__(
        self, tokens: _TokenStream, resolve_name: NameResolver, dot_columns: Sequence[str]
    ) -> None:
        self._tokens = tokens
        self._resolve_name = resolve_name
        self._dot_columns = dot_columns
        self._factor_indices: dict[FactorSpecification, int] = {}
        self._has_intercept = True
        self._is_negated = False  # inside an odd number of subtractions
        self.named_columns: set[str] = set()
        self.strata: str | None = None

    def parse_terms(self) -> tuple[TermSpecification, ...]:
        """Return the intercept, if there is one, and then the terms by increasing order."""
        index_sets = sorted(self._parse_sum(), key=len)
        factors = list(self._factor_indices)
        terms = [tuple(factors[index] for index in sorted(term)) for term in index_sets]
        if self.strata is not None and self.strata not in self.named_columns:
            # `.` may have added the column before strata() gave it another role.
            terms = [term for term in terms if FactorSpecification(self.strata) not in term]
        return ((), *terms) if self._has_intercept else tuple(terms)

    def _parse_sum(self) -> list[_Term]:
        terms: dict[_Term, None] = {}  # an ordered set
        was_negated = self._is_negated
        sign: str | None = self._tokens.read_if("+", "-") or "+"
        while sign is not None:
            is_subtraction = sign == "-"
            self._is_negated = was_negated != is_subtraction
            for term in self._parse_summand():
                if is_subtraction:
                    terms.pop(term, None)
                else:
                    terms[term] = None
            _check_term_count(len(terms))
            sign = self._tokens.read_if("+", "-")
        self._is_negated = was_negated
        return list(terms)

    def _parse_summand(self) -> list[_Term]:
        """Return the terms of a crossing, or none for strata(), whose column is recorded."""
        tokens = self._tokens
        if tokens.depth > 0 or not tokens.is_at_call("strata"):
            return self._parse_crossing()
        tokens.require("strata")
        tokens.require("(")
        column = self._resolve_name(tokens.read_name())
        if tokens.get_lookahead() == "," or self.strata not in (None, column):
            raise DataError(
                "several_strata_columns",
                "formula: strata() takes one column, once. To match on several, add a column to "
                "the table that joins their values",
            )
        tokens.require(")")
        if self._is_negated or tokens.get_lookahead() in ("*", ":", "^", "**"):
            raise _make_misplaced_strata_error()
        self.strata = column
        return []

    def _parse_crossing(self) -> list[_Term]:
        terms = self._parse_interaction()
        while self._tokens.read_if("*"):
            right = self._parse_interaction()
            terms = _deduplicate_terms(terms + right + _multiply_terms(terms, right))
        return terms

    def _parse_interaction(self) -> list[_Term]:
        terms = self._parse_power()
        while self._tokens.read_if(":"):
            terms = _multiply_terms(terms, self._parse_power())
        return terms

    def _parse_power(self) -> list[_Term]:
        base = self._parse_atom()
        if not self._tokens.read_if("^", "**"):
            return base
        if len(base) == 1:
            raise DataError(
                "power_of_single_term",
                "formula: write a power as I(x^2); outside I(), ^ crosses terms: (a + b)^2",
            )
        order = self._tokens.read_integer(MAX_INTERACTION_ORDER, "an order")
        terms = base
        for _ in range(order - 1):
            terms = _multiply_terms(terms, base)
        return terms

    def _parse_atom(self) -> list[_Term]:
        tokens = self._tokens
        # As in R, a constant sets the intercept at any depth of parentheses.
        if constant := tokens.read_if("0", "1"):
            self._has_intercept = (constant == "1") != self._is_negated
            return []
        if tokens.read_if("("):
            terms = self._parse_sum()
            tokens.require(")")
            return terms
        if tokens.read_if("."):
            return [self._register_factor(FactorSpecification(name)) for name in self._dot_columns]
        factor = _parse_factor(tokens, self._resolve_name)
        self.named_columns.add(factor.column)
        return [self._register_factor(factor)]

    def _register_factor(self, factor: FactorSpecification) -> _Term:
        """Return the term that consists of `factor`, which gets an index on first use."""
        index = self._factor_indices.setdefault(factor, len(self._factor_indices))
        return frozenset([index])


def _multiply_terms(left: list[_Term], right: list[_Term]) -> list[_Term]:
    """Return the interaction of each term in `left` with each term in `right`."""
    if not left or not right:
        raise DataError("empty_interaction", "formula: each side of a : or a * needs a column")
    _check_term_count(len(left) * len(right))
    terms = _deduplicate_terms(first | second for first in left for second in right)
    if any(len(term) > MAX_INTERACTION_ORDER for term in terms):
        raise DataError(
            "interaction_order_too_high",
            "formula: an interaction has more than {limit} columns",
            limit=MAX_INTERACTION_ORDER,
        )
    return terms


def _deduplicate_terms(terms: Iterable[_Term]) -> list[_Term]:
    return list(dict.fromkeys(terms))


def _make_misplaced_strata_error() -> DataError:
    return DataError(
        "misplaced_strata",
        "formula: add strata() by itself, outside any interaction or parentheses, as in "
        "y ~ x + strata(set). For an effect of x that differs between kinds of strata, write "
        "x:kind",
    )


def _check_term_count(term_count: int) -> None:
    if term_count > MAX_TERMS:
        raise DataError(
            "too_many_formula_terms",
            "formula: it expands to more than the limit of {limit:,} terms",
            limit=MAX_TERMS,
        )


def _parse_factor(tokens: _TokenStream, resolve_name: NameResolver) -> FactorSpecification:
    """Return a bare name, or a call such as C(g), ns(x,4) or I((x-25)/10)."""
    if tokens.get_lookahead(1) != "(":
        return FactorSpecification(resolve_name(tokens.read_name()))
    if tokens.read_if("C", "factor"):
        tokens.require("(")
        column = resolve_name(tokens.read_name())
        tokens.require(")")
        return FactorSpecification(column, FactorKind.CATEGORICAL)
    parser = _CallParser(tokens, resolve_name)
    if tokens.get_lookahead() == "ns":
        return parser.parse_spline()
    return parser.parse_transform()


class _CallParser:
    """A recursive descent parser for arithmetic on one column, with R's operator precedence."""

    def __init__(self, tokens: _TokenStream, resolve_name: NameResolver) -> None:
        self._tokens = tokens
        self._resolve_name = resolve_name
        self._start = len(tokens.consumed)
        self._columns: set[str] = set()
        self._canonical_tokens: dict[int, str] = {}  # replacements in the label, by token index

    def parse_spline(self) -> FactorSpecification:
        """Return the natural spline `ns(arithmetic, df)`."""
        tokens = self._tokens
        tokens.require("ns")
        tokens.require("(")
        expression = self._parse_binary()
        tokens.require(",")
        if tokens.read_if("df"):
            tokens.require("=")
        df = tokens.read_integer(MAX_SPLINE_DF, "the degrees of freedom")
        tokens.require(")")

        label = self._build_label()
        column = self._validate_call(label, expression)
        return FactorSpecification(
            column, FactorKind.NATURAL_SPLINE, label, expression=expression, df=df
        )

    def parse_transform(self) -> FactorSpecification:
        """Return a function call. `I(x^k)` is a numeric factor, which a model can center."""
        expression = self._parse_operand()
        label = self._build_label()
        column = self._validate_call(label, expression)
        match expression:
            case ["^", "x", float(exponent)] if (
                label.startswith("I(") and exponent in POLYNOMIAL_POWERS
            ):
                power = int(exponent)
                return FactorSpecification(column, label=f"I({column}^{power})", power=power)
        return FactorSpecification(column, FactorKind.TRANSFORM, label, expression=expression)

    def _build_label(self) -> str:
        """Return the call as typed, without spaces, and with the column's resolved name."""
        tokens = enumerate(self._tokens.consumed[self._start :], self._start)
        return "".join(self._canonical_tokens.get(index, token) for index, token in tokens)

    def _replace_last_token(self, canonical_token: str) -> None:
        self._canonical_tokens[len(self._tokens.consumed) - 1] = canonical_token

    def _validate_call(self, label: str, expression: Expression) -> str:
        """Return the only column of the call, or raise DataError."""
        if len(self._columns) != 1:
            raise DataError(
                "call_requires_one_column",
                "formula: {label} must use exactly one column, with constants. "
                "For a product of columns write a:b; for anything else, add a column to the table",
                label=label,
            )
        if not is_expression(expression):
            raise DataError(
                "expression_too_deep",
                "formula: {label}... has too many operations",
                label=label[:40],
            )
        (column,) = self._columns
        return column

    def _parse_binary(self, precedence: int = 0) -> Expression:
        """Return a left-associative chain of the operators at `precedence` and above."""
        if precedence == len(_OPERATORS_BY_PRECEDENCE):
            return self._parse_unary()
        left = self._parse_binary(precedence + 1)
        while operator := self._tokens.read_if(*_OPERATORS_BY_PRECEDENCE[precedence]):
            right = self._parse_binary(precedence + 1)
            left = [operator, left, right]
        return left

    def _parse_unary(self) -> Expression:
        """Return a signed operand or a power. A power binds more tightly: -x^2 is -(x^2)."""
        tokens = self._tokens
        if len(tokens.consumed) - self._start > MAX_CALL_TOKENS:
            raise DataError(
                "call_too_long",
                "formula: a call is longer than the limit of {limit} tokens",
                limit=MAX_CALL_TOKENS,
            )
        if tokens.read_if("+"):
            return self._parse_unary()
        if tokens.read_if("-"):
            operand = self._parse_unary()
            return -operand if isinstance(operand, float) else ["-", 0.0, operand]

        base = self._parse_operand()
        if not tokens.read_if("^", "**"):
            return base
        self._replace_last_token("^")
        return ["^", base, self._parse_unary()]

    def _parse_operand(self) -> Expression:
        """Return a number, the column, a function call or an expression in parentheses."""
        tokens = self._tokens
        if parse_float(tokens.get_lookahead()) is not None:
            return float(tokens.read())
        if tokens.get_lookahead() == "(":
            return self._parse_parenthesized()
        if tokens.get_lookahead(1) != "(":
            return self._parse_column()

        function = tokens.read()
        if function == "I":
            return self._parse_parenthesized()
        if function in UNARY_FUNCTIONS:
            return [function, self._parse_parenthesized()]
        if function == "strata":
            raise _make_misplaced_strata_error()
        if function == "offset":
            raise DataError(
                "offset_in_formula",
                "formula: there is no function offset(). Name the offset column with {offset}.",
                Option("offset"),
            )
        if function == "cluster":
            raise DataError(
                "cluster_in_formula",
                "formula: there is no function cluster(). Name the column with {cluster}.",
                Option("cluster"),
            )
        raise DataError(
            "unknown_function",
            "formula: there is no function {function}(). {summary}",
            function=function,
            summary=SYNTAX_SUMMARY,
        )

    def _parse_parenthesized(self) -> Expression:
        self._tokens.require("(")
        expression = self._parse_binary()
        self._tokens.require(")")
        return expression

    def _parse_column(self) -> Expression:
        if self._tokens.get_lookahead().startswith(("'", '"')):
            raise DataError(
                "string_in_formula",
                "formula: only numbers can be compared. For a level, see {baseline}",
                Option("baseline"),
            )
        column = self._resolve_name(self._tokens.read_name("a number or a column name"))
        self._columns.add(column)
        self._replace_last_token(column)
        return "x"
