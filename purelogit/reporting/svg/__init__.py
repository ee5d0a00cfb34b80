"""A small SVG plotting layer: axes, styles, text layout, charts and figures."""
