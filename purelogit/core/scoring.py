"""The row scorer: from one raw record to its linear predictors, and from those to probabilities."""

from .compat import INF, dot, itemgetter, sub
from .errors import DataError
from .factors import NumericFactor
from .labels import deduplicate
from .special import sigmoid, softmax
from .terms import Term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from .constraints import Constraint
    from .terms import Design
    from .type_aliases import DuckTyped, Record, Vector

# A larger model is saved without its covariance, which grows with the square of this count.
MAX_COVARIANCE_COEFFICIENTS = 200


class Parameters:
    """The fitted numbers that scoring, intervals and online learning use.

    `coefficient_rows` has one row for each linear predictor, to multiply a row of X. They differ
    from a model's reported `coefficients` only where the design centers a number. `means` is the
    mean row of X in training, followed by the mean offset. The concatenated coefficient rows have
    the covariance Σ ssᵀ over the vectors s of `covariance_factor`. `df` is the degrees of freedom
    if their distribution is Student's t. A row must satisfy the `constraints` to be scored.
    Separated data do not determine the reported coefficients along the vectors of `null_space`.
    Only an ordinal model has `thresholds`, which follow the rows in each vector s.
    """

    def __init__(
        self,
        coefficient_rows: list[list[float]],
        means: "list[float] | None" = None,
        covariance_factor: "Sequence[Vector] | Callable[[], Sequence[Vector]] | None" = None,
        df: "float | None" = None,
        constraints: "Sequence[Constraint]" = (),
        null_space: "Sequence[Mapping[str, float]]" = (),
        thresholds: "Sequence[float]" = (),
    ) -> None:
        self.coefficient_rows = coefficient_rows
        self.means = means
        self._covariance_factor = covariance_factor
        self.df = df
        self.constraints = constraints
        self.null_space = null_space
        self.thresholds = thresholds

    @property
    def covariance_factor(self) -> "Sequence[Vector] | None":
        """The vectors s. If the constructor was given a function, the first use calls it."""
        if callable(self._covariance_factor):
            self._covariance_factor = self._covariance_factor()
        return self._covariance_factor


class Scorer:
    """Computes the linear predictors of a record, which must have the `required_columns`.

    The `optional_columns` occur only in terms whose columns are all `dropped`. Each of
    the `linear_terms` is one numeric cell, less its center.
    """

    def __init__(self, design: "Design", parameters: Parameters, dropped: list[str]) -> None:
        self.design = design
        self.terms = _select_used_terms(design, parameters.coefficient_rows, set(dropped))
        if design.offset is not None:  # scored as one more column, with the coefficient 1
            self.terms.append(Term([design.offset], len(design.names), design.column_formats))
        columns = [factor.column for term in self.terms for factor in term.factors]
        self.required_columns = deduplicate(columns)
        required = set(columns)
        self.optional_columns = [name for name in design.columns if name not in required]
        self._prepare_fast_path()
        self._set_parameters(parameters)

    def replace_parameters(self, parameters: Parameters) -> "Scorer":
        """Return a scorer of the same `terms` that uses `parameters`."""
        scorer = object.__new__(Scorer)
        for name, value in self.__dict__.items():
            setattr(scorer, name, value)
        scorer._set_parameters(parameters)
        return scorer

    def _prepare_fast_path(self) -> None:
        """Separate the linear terms. Their cells, if already numbers, share one dot product."""
        factors = []
        self.linear_terms: list[Term] = []
        self._other_terms = []
        for term in self.terms:
            factor = _get_linear_factor(term, self.design)
            if factor is not None:
                factors.append(factor)
                self.linear_terms.append(term)
            elif term.factors:
                self._other_terms.append(term)
        self._linear_columns = [factor.column for factor in factors]
        # With fewer than two keys, itemgetter would not return a sequence.
        self._get_cells = itemgetter(*self._linear_columns) if len(factors) > 1 else None
        centers = [factor.center for factor in factors]
        self._centers = centers if any(centers) else None
        self._linear_indices = [term.start for term in self.linear_terms]

    def _set_parameters(self, parameters: Parameters) -> None:
        self.parameters = parameters
        rows = parameters.coefficient_rows
        if self.design.offset is not None:
            rows = [row + [1.0] for row in rows]
        self.coefficient_rows = rows
        self._linear_parts = [
            (row[0] if self.design.has_intercept else 0.0, [row[j] for j in self._linear_indices])
            for row in rows
        ]
        self._is_linear = not (self._other_terms or parameters.constraints)

    def compute_scores(self, record: "Record") -> list[float]:
        """Return the value of each linear predictor for `record`."""
        result = self._try_fast_path(record)
        if result is None:
            scores = [0.0] * len(self._linear_parts)
            terms = self.terms
        else:
            scores = [result[0]]
            for intercept, coefficients in self._linear_parts[1:]:
                scores.append(intercept + dot(result[1], coefficients))
            terms = self._other_terms
        x = [entry for term in terms for entry in term.encode(record)]
        for k, coefficients in enumerate(self.coefficient_rows):
            for j, value in x:
                scores[k] += coefficients[j] * value
        if not -INF < sum(scores) < INF:
            raise DataError("score_overflow", "the values are too large to score")
        constraints = self.parameters.constraints
        if constraints:
            from .constraints import check_constraints

            check_constraints(constraints, self.design, self.optional_columns, record)
        return scores

    def compute_first_score(self, record: "Record") -> float:
        """Return `compute_scores(record)[0]`, with less overhead if every term is linear."""
        result = self._try_fast_path(record) if self._is_linear else None
        return self.compute_scores(record)[0] if result is None else result[0]

    def encode_row(self, record: "Record") -> list[float]:
        """Return the dense row that `coefficient_rows` multiply: that of X, then any offset."""
        x = [0.0] * len(self.coefficient_rows[0])
        values, terms = self.split_record(record)
        if values is not None:
            x[0] = float(self.design.has_intercept)
            for j, value in zip(self._linear_indices, values):
                x[j] = float(value)
        for term in terms:
            for j, value in term.encode(record):
                x[j] = value
        return x

    def split_record(self, record: "Record") -> "tuple[Vector | None, list[Term]]":
        """Return the values of the `linear_terms`, and the remaining terms but the intercept.

        If one of their cells needs parsing, return None and all the `terms`.
        """
        result = self._try_fast_path(record)
        return (None, self.terms) if result is None else (result[1], self._other_terms)

    def _try_fast_path(self, record: "DuckTyped") -> "tuple[float, Vector] | None":
        """Return the first score's linear part and its values, or None if a cell needs parsing."""
        intercept, coefficients = self._linear_parts[0]
        get_cells = self._get_cells
        try:
            if get_cells is None:
                cells = [record[column] for column in self._linear_columns]
            else:
                cells = get_cells(record)
            if self._centers:
                cells = list(map(sub, cells, self._centers))
            score = intercept + dot(cells, coefficients)
        except (LookupError, TypeError, ValueError, OverflowError):
            return None
        return (score, cells) if type(score) is float and -INF < score < INF else None


def _select_used_terms(design: "Design", rows: list[list[float]], dropped: set[str]) -> list[Term]:
    """Return the terms with a column that was kept, or got a nonzero coefficient by centering."""
    terms = []
    for term in design.terms:
        for j in range(term.start, term.stop):
            if design.names[j] not in dropped or any(row[j] for row in rows):
                terms.append(term)
                break
    return terms


def _get_linear_factor(term: Term, design: "Design") -> "NumericFactor | None":
    """Return the only factor of `term` if it can use a numeric cell unparsed, otherwise None."""
    if len(term.factors) != 1:
        return None
    factor = term.factors[0]
    if not isinstance(factor, NumericFactor) or factor.power != 1:
        return None
    column_format = design.get_column_format(factor.column)
    if column_format.missing_codes or column_format.date_order or column_format.symbol:
        return None
    return factor


def build_class_prefixes(labels: list[str], kind: str = "") -> list[str]:
    """Return the prefix of each linear predictor's term names, such as "Gentoo/".

    >>> build_class_prefixes(["a", "b", "c"]), build_class_prefixes(["no", "yes"])
    (['a/', 'b/', 'c/'], [''])
    """
    return [label + "/" for label in labels] if len(labels) > 2 and kind != "ordinal" else [""]


def build_coefficient_rows(
    design: "Design", prefixes: list[str], coefficients: "Mapping[str, float]"
) -> list[list[float]]:
    """Return a row for each linear predictor, with 0 for a term that is not in `coefficients`."""
    return [[coefficients.get(prefix + name, 0.0) for name in design.names] for prefix in prefixes]


def compute_class_probabilities(
    scores: list[float], thresholds: "Sequence[float]" = ()
) -> list[float]:
    """Return each class's probability, from one score and any `thresholds`, or a score for each."""
    if thresholds:
        from .ordinal import compute_ordinal_probabilities

        return compute_ordinal_probabilities(scores[0], thresholds)
    if len(scores) == 1:
        return [sigmoid(-scores[0]), sigmoid(scores[0])]  # 1 − p would lose a tiny probability
    return softmax(scores)
