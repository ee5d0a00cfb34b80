"""Reading a chart back through its tick labels, independently of the code that drew it."""

import re
from xml.etree import ElementTree

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"
# The baseline of a y tick's label is this many pixels below the tick.
Y_LABEL_OFFSET = 4


def parse_svg(figure):
    """Return the root element of a Figure or of SVG text."""
    return ElementTree.fromstring(str(figure).encode())


def extract_texts(figure):
    """Return the content of each text element."""
    return [element.text for element in parse_svg(figure).iter(SVG_NAMESPACE + "text")]


def join_texts(figure):
    """Return all the text of a figure, joined so that a wrapped sentence is whole again."""
    return " ".join(extract_texts(figure))


def parse_number_label(label):
    """Return the number in a label that may have a typographic minus and thousands separators."""
    return float(label.replace("−", "-").replace(",", ""))


def extract_paths(figure, **attributes):
    """Return the points, in data coordinates, of each path that has these attributes."""
    panel, to_data_x, to_data_y = _parse_panel(figure)
    paths = []
    for path in panel.findall(SVG_NAMESPACE + "path"):
        if all(path.get(name.replace("_", "-")) == value for name, value in attributes.items()):
            pixels = re.findall(r"[ML](\S+) ([\d.]+)", path.get("d"))
            paths.append([(to_data_x(float(x)), to_data_y(float(y))) for x, y in pixels])
    return paths


def extract_labels(figure):
    """Return the center, in data coordinates, of each bold label in the plot area, by its text."""
    panel, to_data_x, to_data_y = _parse_panel(figure)
    return {
        text.text: (
            to_data_x(float(text.get("x"))),
            to_data_y(float(text.get("y")) - Y_LABEL_OFFSET),
        )
        for text in panel.findall(SVG_NAMESPACE + "text")
        if (text.get("font-weight"), text.get("text-anchor")) == ("bold", "middle")
    }


def _parse_panel(figure):
    """Return the only chart of a figure, and its functions from pixels to x and to y."""
    (panel,) = parse_svg(figure).findall(SVG_NAMESPACE + "g")
    to_data_x = _build_pixel_converter(panel, anchor="middle", coordinate="x", offset=0)
    to_data_y = _build_pixel_converter(panel, anchor="end", coordinate="y", offset=Y_LABEL_OFFSET)
    return panel, to_data_x, to_data_y


def _build_pixel_converter(panel, anchor, coordinate, offset):
    """Return the function from pixels to data that the first and last ticks of an axis define."""
    ticks = [
        (float(text.get(coordinate)) - offset, parse_number_label(text.text))
        for text in panel.findall(SVG_NAMESPACE + "text")
        if text.get("text-anchor") == anchor and text.get("font-size") is None
    ]
    first_pixel, first_value = ticks[0]
    last_pixel, last_value = ticks[-1]
    slope = (last_value - first_value) / (last_pixel - first_pixel)
    return lambda pixel: first_value + (pixel - first_pixel) * slope
