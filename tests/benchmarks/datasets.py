"""Seeded tables that resemble real ones: correlated, uncentered columns in mixed units."""

import csv
import math
import random
from bisect import bisect_left
from dataclasses import astuple, dataclass
from importlib.util import find_spec
from itertools import accumulate, batched
from statistics import NormalDist, quantiles
from string import ascii_lowercase


@dataclass(frozen=True)
class MixedTable:
    """Numeric columns, one categorical column per entry of `level_counts`, then the target.

    The target is continuous if `class_count` is 0, and then has noise of `noise_sd`.
    """

    row_count: int
    numeric_count: int
    level_counts: tuple = ()
    class_count: int = 2
    noise_sd: float = 1

    def generate_rows(self, seed):
        """Yield the header, then each row."""
        rng = random.Random(seed)
        scales = [10 ** rng.uniform(-2, 3) for _ in range(self.numeric_count)]
        means = [rng.uniform(0, 8) for _ in range(self.numeric_count)]
        predictors = range(max(1, self.class_count - 1))
        coefficients = [
            [rng.gauss(0, 1.5 / math.sqrt(self.numeric_count)) for _ in scales] for _ in predictors
        ]
        level_effects = [
            [[rng.gauss(0, 0.4) for _ in range(count)] for count in self.level_counts]
            for _ in predictors
        ]
        level_weights = [compute_zipf_weights(count, 8) for count in self.level_counts]

        numeric_names = [f"x{j + 1}" for j in range(self.numeric_count)]
        categorical_names = [f"group{j + 1}" for j in range(len(self.level_counts))]
        yield [*numeric_names, *categorical_names, "y"]
        for _ in range(self.row_count):
            common_factor = rng.gauss(0, 0.6)
            z = [common_factor + rng.gauss(0, 0.8) for _ in scales]
            codes = [rng.choices(range(len(w)), cum_weights=w)[0] for w in level_weights]
            scores = [
                sum(x * b for x, b in zip(z, coefficients[k]))
                + sum(effects[code] for effects, code in zip(level_effects[k], codes))
                - 0.4
                for k in predictors
            ]
            if self.class_count:
                y = rng.choices(range(self.class_count), [1.0, *map(math.exp, scores)])[0]
            else:
                y = round(scores[0] + rng.gauss(0, self.noise_sd), 5)
            numbers = [f"{(x + mean) * scale:.6g}" for x, mean, scale in zip(z, means, scales)]
            yield [*numbers, *(f"level{code:03}" for code in codes), y]


@dataclass(frozen=True)
class StandardizedTable:
    """A numeric table whose columns have mean 0 and variance 1, as L-BFGS needs them to."""

    row_count: int
    numeric_count: int
    class_count: int

    def generate_rows(self, seed):
        """Yield the header, then each row."""
        table = MixedTable(self.row_count, self.numeric_count, (), self.class_count)
        header, *rows = table.generate_rows(seed)
        *text_columns, y = zip(*rows)
        columns = []
        for texts in text_columns:
            distribution = NormalDist.from_samples(map(float, texts))
            columns.append([f"{distribution.zscore(float(text)):.6g}" for text in texts])
        yield header
        yield from zip(*columns, y)


@dataclass(frozen=True)
class SeparatedTable:
    """Categorical columns, in each of the first two of which one level has a single class."""

    row_count: int
    column_count: int
    level_count: int

    def generate_rows(self, seed):
        """Yield the header, then each row."""
        table = MixedTable(self.row_count, 0, (self.level_count,) * self.column_count)
        rows = table.generate_rows(seed)
        yield next(rows)
        pure_level = f"level{self.level_count - 1:03}"
        for *cells, y in rows:
            if cells[0] == cells[1] == pure_level:
                cells[1] = "level000"
            if cells[0] == pure_level:
                y = 0
            elif cells[1] == pure_level:
                y = 1
            yield [*cells, y]


@dataclass(frozen=True)
class OrdinalTable:
    """A mixed table whose continuous target is cut into classes of equal size.

    With a `noise_sd` of 0, the classes are completely separated.
    """

    row_count: int
    numeric_count: int
    level_counts: tuple
    class_count: int
    noise_sd: float = 1

    def generate_rows(self, seed):
        """Yield the header, then each row."""
        table = MixedTable(
            self.row_count,
            self.numeric_count,
            self.level_counts,
            class_count=0,
            noise_sd=self.noise_sd,
        )
        header, *rows = table.generate_rows(seed)
        cut_points = quantiles([row[-1] for row in rows], n=self.class_count)
        yield header
        for *cells, latent_value in rows:
            yield [*cells, bisect_left(cut_points, latent_value)]


@dataclass(frozen=True)
class StratifiedTable:
    """A mixed table in strata, whose events are the rows with the largest continuous target.

    The number of events in a stratum is uniform from 1 to `max_event_count`.
    """

    row_count: int
    numeric_count: int
    level_counts: tuple
    stratum_size: int
    max_event_count: int

    def generate_rows(self, seed):
        """Yield the header, then each row."""
        rng = random.Random(seed)
        table = MixedTable(self.row_count, self.numeric_count, self.level_counts, class_count=0)
        header, *rows = table.generate_rows(seed)
        yield ["stratum", *header]
        for stratum, members in enumerate(batched(rows, self.stratum_size)):
            event_count = rng.randint(1, self.max_event_count)
            min_event_value = sorted(row[-1] for row in members)[-event_count]
            for *cells, latent_value in members:
                yield [stratum, *cells, int(latent_value >= min_event_value)]


@dataclass(frozen=True)
class TextTable:
    """Short texts whose word frequencies follow Zipf's law."""

    row_count: int
    word_count: int

    def generate_rows(self, seed):
        """Yield the header, then each row."""
        rng = random.Random(seed)
        words = [
            "".join(rng.choices(ascii_lowercase, k=rng.randint(4, 9)))
            for _ in range(self.word_count)
        ]
        word_weights = compute_zipf_weights(self.word_count, 10)
        effects = [rng.gauss(0, 0.6) for _ in words]
        yield ["text", "y"]
        for _ in range(self.row_count):
            indices = rng.choices(range(len(words)), cum_weights=word_weights, k=rng.randint(5, 25))
            odds = math.exp(sum(effects[k] for k in set(indices)))
            yield [" ".join(words[k] for k in indices), int(rng.random() < odds / (1 + odds))]


def compute_zipf_weights(count, shift):
    """Return the cumulative weights of `count` items, of which item k has 1 / (k + shift)."""
    return list(accumulate(1 / (k + shift) for k in range(count)))


def write_csv(table, directory, seed):
    """Return the path of the table's CSV file in `directory`, writing the file if it is absent."""
    parameters = "".join(c if c.isdigit() else "_" for c in str(astuple(table)))
    path = directory / f"{type(table).__name__}{parameters}{seed}.csv"
    if not path.exists():
        temporary_path = path.with_suffix(".tmp")
        with temporary_path.open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table.generate_rows(seed))
        temporary_path.rename(path)
    return path


def write_workbook(table, directory, seed):
    """Return the path of the table's .xlsx file in `directory`, which openpyxl writes if absent."""
    import pandas as pd

    csv_path = write_csv(table, directory, seed)
    path = csv_path.with_suffix(".xlsx")
    if not path.exists():
        temporary_path = directory / "temporary.xlsx"
        pd.read_csv(csv_path).to_excel(temporary_path, index=False, engine="openpyxl")
        temporary_path.rename(path)
    return path


def can_write_workbook():
    """Return True if the libraries that `write_workbook` needs are installed."""
    return all(map(find_spec, ["pandas", "openpyxl"]))


def generate_arrays(row_count, column_count, seed):
    """Return X and y of a numeric table, as lists."""
    _, *rows = MixedTable(row_count, column_count).generate_rows(seed)
    return [[float(cell) for cell in row[:-1]] for row in rows], [row[-1] for row in rows]
