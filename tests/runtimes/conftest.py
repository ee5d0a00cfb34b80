"""Keeps doctest collection from importing a script that only MicroPython can run."""

collect_ignore = ["power_cuts.py"]
