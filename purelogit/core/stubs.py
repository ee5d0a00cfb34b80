"""Stubs for the public names that a bundle lacks, or that cannot run on MicroPython.

A program may import such a name, or test for it. Only a call raises NotImplementedError.
"""

from .compat import IS_MICROPYTHON


class Stub:
    """Replaces the function, class or module `name`, and each of its public attributes."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *arguments: object, **keywords: object) -> None:
        raise NotImplementedError(
            f"purelogit.{self._name} is not in this bundle, or is outside the core on MicroPython"
        )

    def __getattr__(self, name: str) -> "Stub":
        if name.startswith("_"):  # so that `copy`, `inspect` and notebooks detect no protocol
            raise AttributeError(name)
        return self


def build_stub(name: str) -> object:
    """Return the replacement for `purelogit.<name>`."""
    if name == "FitWarning":  # the core never issues it, but a warning filter needs a class
        return type(name, (Exception if IS_MICROPYTHON else UserWarning,), {})
    return Stub(name)
