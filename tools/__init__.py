"""Tools for maintainers, which are not in the wheel.

`tables` rebuilds a release's field table from Talos's source: `gosource` reads the Go, `documents`, `structs`,
`enums` and `redaction` interpret it, and `known` holds what code alone cannot say. `extensions` rebuilds the table
of official extensions, and `reference` writes the command reference.
"""
