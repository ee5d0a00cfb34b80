"""The built-in example data sets, each as X (constant column first) and y."""

from .matrix import Matrix

TWO_CLASSES_NAMES = ["x1", "x2", "label"]
LINE_NAMES = ["x", "y"]

# Each point is 100·x1, 100·x2, label. They are literals because `random` differs between runtimes.
_POINTS = """
-87,584,0 -369,658,0 186,788,0 -86,835,0 -106,810,0 -41,715,0 254,718,1 326,140,1 161,557,1
-105,702,0 244,1108,0 9,1122,0 -30,843,0 -33,647,0 -176,638,0 -137,458,1 345,902,1 -129,137,1
-93,546,1 342,503,1 96,708,0 -25,575,1 200,336,1 -160,749,0 37,619,0 -96,442,0 -117,548,1 -127,538,0
-80,783,0 11,256,1 -80,393,1 118,304,1 134,208,1 -1,613,1 180,691,1 34,371,1 -68,646,1 329,853,0
60,949,0 -77,341,1 -50,513,0 247,1078,0 -97,283,1 -25,931,0 46,756,0 -107,593,0 291,499,1 -35,324,1
-42,467,1 -299,626,0 -165,378,1 93,331,1 -128,658,1 -179,832,0 170,482,1 49,693,1 92,298,1 326,763,1
-109,562,0 272,841,1 -124,89,1 -346,588,0 -54,579,0 315,827,1 111,493,1 -2,533,0 -231,520,0
-96,448,1 -167,832,0 -59,858,0 51,628,1 266,576,1 -219,471,1 -31,750,0 107,511,1 -199,333,1 38,681,0
27,994,0 81,754,0 171,279,1 254,658,1 -222,938,0 48,442,1 -329,675,0 102,205,1 -122,924,0 -135,564,1
318,623,1 212,583,1 29,1029,0 -140,508,0 98,497,1 28,467,0 -211,791,0 42,293,1 188,770,1 -140,549,0
6,412,1 125,720,1 -252,535,0
"""


def two_classes(constant: float = 1.0) -> tuple[Matrix, Matrix]:
    """Return X and y for 100 points of two overlapping classes. X's first column is `constant`.

    The labels were drawn with P(y = 1) = σ(8 + 1.2·x1 − 1.3·x2). x2 is not centered, which makes
    gradient ascent converge slowly.

    >>> X, y = two_classes()
    >>> X.shape, y.shape
    ((100, 3), (100, 1))
    """
    points = [[int(cell) for cell in point.split(",")] for point in _POINTS.split()]
    X = Matrix([[constant, x1 / 100, x2 / 100] for x1, x2, _ in points])
    y = Matrix.column([label for _, _, label in points])
    return X, y


def line(constant: float = 1.0) -> tuple[Matrix, Matrix]:
    """Return X and y for y = 2x at x = 0.005, 0.010, …, 0.495. X's first column is `constant`.

    >>> X, y = line()
    >>> X[0], y[0]
    ((1.0, 0.005), (0.01,))
    """
    x_values = [0.005 * i for i in range(1, 100)]
    X = Matrix([[constant, x] for x in x_values])
    y = Matrix.column([2 * x for x in x_values])
    return X, y
