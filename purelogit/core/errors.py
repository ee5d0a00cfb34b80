"""Diagnostic records, and the exceptions that carry them."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Self


class Option:
    """An option that a message mentions, with the suggested value if there is one.

    >>> print(Option("exclude", ["id"]), Option("target"))
    `exclude=['id']` `target=`
    """

    def __init__(self, name: str, value: object = None) -> None:
        self.name = name
        self.value = value

    def __str__(self) -> str:
        value = "" if self.value is None else repr(self.value)
        return f"`{self.name}={value}`"


class Location:
    """A position in the input. `unit` is "line" for a file and "row" for a container.

    >>> print(Location("line", 38, "age"))
    line 38, column age
    """

    def __init__(self, unit: str = "", number: int = 0, column: "str | None" = None) -> None:
        self.unit = unit
        self.number = number
        self.column = column

    def __str__(self) -> str:
        if not self.unit:
            return self.column or ""
        row = f"{self.unit} {self.number}"
        return row if self.column is None else f"{row}, column {self.column}"


class Diagnostic:
    """A note or an error: a stable `code`, a message template, and the values that fill it.

    `template` is a literal for `str.format`. Each keyword argument fills the field of its name,
    and so does each positional `Option`. A value may itself be a Diagnostic.

    >>> note = Diagnostic("constant_column", "{name} is constant: use {exclude}",
    ...                   Option("exclude", ["x"]), name="x")
    >>> print(note)
    x is constant: use `exclude=['x']`
    """

    def __init__(
        self,
        code: str,
        template: str,
        *options: Option,
        location: "Location | None" = None,
        **details: object,
    ) -> None:
        self.code = code
        self.template = template
        self.location = location
        self.details = details
        for option in options:
            details[option.name] = option

    @property
    def options(self) -> list[Option]:
        """The options that the message mentions, including those of nested diagnostics."""
        options = []
        for value in self.details.values():
            if isinstance(value, Option):
                options.append(value)
            elif isinstance(value, Diagnostic):
                options.extend(value.options)
        return options

    def locate(self, location: Location) -> "Diagnostic":
        """Return a copy at `location`, which inherits this one's column if it names none."""
        if self.location is not None and location.column is None:
            location = Location(location.unit, location.number, self.location.column)
        return Diagnostic(self.code, self.template, location=location, **self.details)

    def render(self, format_option: "Callable[[Option], str]" = str) -> str:
        """Return the message, with each option written by `format_option`."""
        fields = {}
        for name, value in self.details.items():
            if isinstance(value, Option):
                value = format_option(value)
            elif isinstance(value, Diagnostic):
                value = value.render(format_option)
            fields[name] = value
        message = self.template.format(**fields)
        return message if self.location is None else f"{self.location}: {message}"

    def __str__(self) -> str:
        return self.render()


class DiagnosticError(ValueError):
    """An error that carries a `diagnostic`. It takes the arguments of `Diagnostic`.

    Like any exception, it also takes a message alone, and its code is then "error".
    """

    def __init__(
        self,
        code: str = "",
        template: "str | None" = None,
        *options: Option,
        location: "Location | None" = None,
        **details: object,
    ) -> None:
        if template is None:
            details["message"] = code
            code = "error"
            template = "{message}"
        self.diagnostic = Diagnostic(code, template, *options, location=location, **details)
        super().__init__(self.diagnostic.render())

    @classmethod
    def from_diagnostic(cls, diagnostic: Diagnostic) -> "Self":
        """Return an error of this class that carries a copy of `diagnostic`."""
        details = diagnostic.details
        return cls(diagnostic.code, diagnostic.template, location=diagnostic.location, **details)

    def __reduce__(self) -> "tuple[object, ...]":
        return type(self).from_diagnostic, (self.diagnostic,)


class DataError(DiagnosticError):
    """The data or the options are invalid, or define a problem that has no solution."""


class ConvergenceError(DataError):
    """An iterative method diverged or stopped before the optimum, so there is no result."""


class ShapeError(DiagnosticError):
    """The shapes of two matrices are incompatible with the operation."""
