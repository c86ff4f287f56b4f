"""Kinds and fields of a Talos that is newer than the tables, taken from the JSON Schema that it publishes.

`published` reads that schema into an outline, and `novelty` keeps what the tables lack. `outline` is the form in
which a project stores it, and lays it over the tables.
"""
