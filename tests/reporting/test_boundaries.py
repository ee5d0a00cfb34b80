"""Curved boundaries and softmax regions, read back through the axes of their charts."""

from math import exp, hypot, sqrt

import pytest

from purelogit import Matrix, ShapeError, load_matrices, plots, textbook
from purelogit.preprocessing import expand_polynomial, fit_scaler
from purelogit.reporting.charts.feature_maps import recover_raw_rows
from purelogit.reporting.svg.styles import BLACK, BLUE, GREEN, VERMILION
from tests.support.diagnostics import assert_raises_code
from tests.support.paths import CURVED_CLASSES, THREE_CLASSES
from tests.support.svg import extract_labels, extract_paths, extract_texts

X, y = load_matrices(CURVED_CLASSES)


def square_features(X):
    return [[1, x1**2, x2**2] for _, x1, x2 in X]


def expand_quadratic(X):
    return expand_polynomial(X, 2)


def build_scaled_transform(X, is_scaled_first, degree):
    if is_scaled_first:
        raw_scaler = fit_scaler(X)
        return lambda X: expand_polynomial(raw_scaler.transform(X), degree)
    scaler = fit_scaler(expand_polynomial(X, degree))
    return lambda X: scaler.transform(expand_polynomial(X, degree))


def add_constant(points):
    return Matrix([[1, *point] for point in points])


@pytest.fixture(autouse=True)
def use_coarse_grid(monkeypatch):
    monkeypatch.setattr("purelogit.reporting.charts.fits.BOUNDARY_GRID_SIZE", 41)


@pytest.mark.parametrize("is_scaled_first", [False, True])
def test_points_and_curved_boundary_are_both_in_raw_coordinates(is_scaled_first):
    raw_X = add_constant((500 + 100 * x1, x2) for _, x1, x2 in X)
    transform = build_scaled_transform(raw_X, is_scaled_first, degree=2)
    trace = textbook.newton(transform(raw_X), y, tol=1e-6)
    figure = plots.boundary(trace, transform=transform)
    (markers,) = extract_paths(figure, stroke=VERMILION)
    expected = [row[1:] for row, label in zip(raw_X, y.flat) if label]
    assert markers == [pytest.approx(point, rel=2e-4, abs=0.002) for point in expected]
    (boundary,) = extract_paths(figure, stroke=BLACK)
    probabilities = trace.predict_proba(transform(add_constant(boundary))).flat
    assert len(boundary) > 40
    assert probabilities == pytest.approx([0.5] * len(boundary), abs=0.01)


@pytest.mark.parametrize("is_scaled_first", [False, True])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-9), (0, 1e9), (1.7e9, 1000)])
def test_raw_rows_are_recovered_at_any_scale(is_scaled_first, offset, scale):
    raw_X = add_constant((offset + scale * x1, x2) for _, x1, x2 in X[:20])
    transform = build_scaled_transform(raw_X, is_scaled_first, degree=6)
    recovered = recover_raw_rows(transform, transform(raw_X))
    assert recovered[:, 1:2].flat == pytest.approx(raw_X[:, 1:2].flat, abs=1e-5 * scale)
    assert recovered[:, 2:].flat == pytest.approx(raw_X[:, 2:].flat, abs=1e-5)


@pytest.mark.parametrize("raw_X", [X, X[:, 1:]], ids=["constant", "no constant"])
def test_own_weights_are_drawn_without_a_trace(raw_X):
    figure = plots.boundary([1, -4, -4], points=(raw_X, y), transform=square_features)
    (circle,) = extract_paths(figure, stroke=BLACK)
    (region,) = extract_paths(figure, fill_opacity="0.1")
    for points in (circle, region):
        assert [hypot(*point) for point in points] == pytest.approx([0.5] * len(points), abs=0.005)


def test_shading_of_an_outer_region_has_a_hole():
    figure = plots.boundary([-1, 4, 4], points=(X, y), transform=square_features)
    (outlines,) = extract_paths(figure, fill_rule="evenodd")
    assert max(hypot(*point) for point in outlines) > sqrt(2)
    assert min(hypot(*point) for point in outlines) == pytest.approx(0.5, abs=0.005)


def test_transform_that_is_undefined_in_the_margins_is_drawn_over_the_data():
    points = ([[1, 0, 0], [1, 4, 1]], [0, 1])
    figure = plots.boundary(
        [-1, 1], points=points, transform=lambda X: [[1, sqrt(x)] for _, x, _ in X]
    )
    (line,) = extract_paths(figure, stroke=BLACK)
    assert [x for x, _ in line] == pytest.approx([1] * len(line), abs=0.005)


def test_polynomial_of_one_feature_is_drawn_as_a_curve():
    points = ([[1, 0], [1, 1], [1, 3]], [2, 3, 11])
    figure = plots.boundary([2, 0, 1], points=points, transform=expand_quadratic)
    (curve,) = extract_paths(figure, stroke=BLACK)
    assert [y for _, y in curve] == pytest.approx([2 + x**2 for x, _ in curve], abs=0.02)


def test_transform_that_loses_the_features_needs_the_points():
    trace = textbook.newton(square_features(X), y, steps=3)
    with assert_raises_code("points_not_recoverable"):
        plots.boundary(trace, transform=square_features)
    figure = plots.boundary(trace, transform=square_features, points=(X, y))
    assert min(x1 for x1, _ in extract_paths(figure, stroke=BLUE)[0]) < -0.9


@pytest.mark.parametrize(
    ("transform", "points", "code"),
    [
        (expand_quadratic, None, "points_not_recoverable"),
        (expand_quadratic, (X, y), "points_not_training_rows"),
        (None, (X, y), "points_not_training_rows"),
        (square_features, None, "transform_column_count_mismatch"),
        (lambda X: expand_quadratic(X)[:1], None, "transform_row_count_mismatch"),
    ],
)
def test_transform_that_did_not_build_the_run_is_rejected(transform, points, code):
    scaled_transform = build_scaled_transform(X, is_scaled_first=False, degree=2)
    trace = textbook.gradient_ascent(scaled_transform(X), y, steps=1)
    with assert_raises_code(code):
        plots.boundary(trace, transform=transform, points=points)


@pytest.mark.parametrize("points", [None, (X, y)])
def test_transform_that_refits_its_scaler_is_rejected(points):
    def transform(X):
        return fit_scaler(X).transform(X)

    trace = textbook.gradient_ascent(transform(X), y, steps=1)
    with assert_raises_code("transform_depends_on_rows"):
        plots.boundary(trace, transform=transform, points=points)


def test_invalid_weights_points_and_classes_are_rejected():
    with pytest.raises(TypeError, match="points="):
        plots.boundary([1, 2, 3])
    with pytest.raises(TypeError, match="points="):
        plots.boundary([1, 2, 3], points=X)
    with assert_raises_code("column_shape_mismatch", ShapeError):
        plots.boundary([1, 2, 3], points=(X, y), transform=expand_quadratic)
    with assert_raises_code("wrong_class_count", ShapeError):
        plots.boundary([1, 2, 3], points=(X, y), classes=["a", "b", "c"])


@pytest.mark.parametrize("degree", [1, 2])
def test_softmax_regions_and_their_labels_follow_the_predictions(degree):
    data = load_matrices(THREE_CLASSES)
    transform = build_scaled_transform(data[0], is_scaled_first=True, degree=degree)
    trace = textbook.softmax_ascent(transform(data[0]), data[1], 0.005, steps=20)
    figure = plots.boundary(trace, transform=transform, points=data)
    labels = extract_labels(figure)
    assert list(labels) == ["A", "B", "C"]
    assert trace.predict(transform(add_constant(labels.values()))).flat == [0, 1, 2]
    for index, color in enumerate((BLUE, VERMILION, GREEN)):
        (outline,) = extract_paths(figure, fill=color, fill_opacity="0.1")
        for row in trace.predict_proba(transform(add_constant(outline))):
            assert row[index] == pytest.approx(max(row), abs=0.03)
    assert "label = C" in extract_texts(figure)


def test_softmax_on_one_feature_is_drawn_as_probability_curves():
    points = ([[1, -2], [1, 0], [1, 2]], [0, 1, 2])
    figure = plots.boundary([[0, 1, 0], [-1, 0, 1]], points=points)
    curve, _markers = extract_paths(figure, stroke=GREEN)
    expected = [exp(x) / (exp(-x) + exp(1) + exp(x)) for x, _ in curve]
    assert [p for _, p in curve] == pytest.approx(expected, abs=0.002)
