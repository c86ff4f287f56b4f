"""How one file of values lies over another."""

from ..yamltree import nodes

_ADDING = ("extraExtensions", "extraKernelArgs")


def merge(lower: nodes.Map, upper: nodes.Map) -> nodes.Map:
    """Lay values over others: maps merge deeply; lists, scalars and null replace."""
    entries = dict(lower.entries)
    for key, value in upper.entries.items():
        below = entries.get(key)
        entries[key] = (
            merge(below, value) if isinstance(below, nodes.Map) and isinstance(value, nodes.Map) else value
        )
    return lower.having(entries)


def merge_adding(lower: nodes.Map, upper: nodes.Map) -> nodes.Map:
    """As `merge`, but the `extra` lists of the schematic add to those below."""
    merged = merge(lower, upper)
    for key in _ADDING:
        below, above = lower.find("schematic", key), upper.find("schematic", key)
        if isinstance(below, nodes.Seq) and isinstance(above, nodes.Seq):
            joined = above.having([*below.items, *above.items])
            merged = merge(merged, nodes.build_map({"schematic": {key: joined}}, above.source))
    return merged
