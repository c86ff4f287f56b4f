"""Rendering a chart: the sandboxed Jinja environment, its filters, and what templates can see."""
