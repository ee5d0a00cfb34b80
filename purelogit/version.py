"""The version of the package, in a module that any other can import without a cycle."""

VERSION = "0.7.0"
