"""Matching the spellings of false and true, which differ between databases and their dumps."""

BOOLEAN_LABELS = (("0", "1"), ("f", "t"), ("false", "true"))


def find_boolean_levels(levels: list[str]) -> dict[bool, str]:
    """Return the level of each truth value, if all the `levels` are from one pair of spellings.

    >>> find_boolean_levels(["F", "T"]), find_boolean_levels(["f", "m"])
    ({False: 'F', True: 'T'}, {})
    """
    for pair in BOOLEAN_LABELS:
        matches = {level.lower() == pair[1]: level for level in levels if level.lower() in pair}
        if len(matches) == len(levels):
            return matches
    return {}


def match_boolean(label: str, levels: list[str]) -> "str | None":
    """Return the one of `levels` that has the truth value of `label`, or None.

    >>> match_boolean("1", ["False", "True"])
    'True'
    """
    for pair in BOOLEAN_LABELS:
        if label.lower() in pair:
            return find_boolean_levels(levels).get(label.lower() == pair[1])
    return None
