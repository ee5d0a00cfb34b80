"""Presenting models and textbook runs: text summaries, tables, HTML pages and SVG charts."""
