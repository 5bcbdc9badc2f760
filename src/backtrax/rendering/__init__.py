"""Renders a trace or a board as text, SVG, an image or an HTML page."""
