"""The built-in example data sets, each as X (constant column first) and y."""

from .core.examples import line, two_classes

__all__ = ["line", "two_classes"]
