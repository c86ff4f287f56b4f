"""Put a decoded document in the form that Talos writes."""

import functools

from ..yamltree import nodes
from . import scalar_types, schema


def normalise(body: nodes.Map, root: schema.Type) -> nodes.Map:
    """Put a document's keys in Talos's order, and leave out the values that Talos omits."""
    return _struct(body, root) if root.kind == "struct" else body


def normalise_value(node: nodes.Node, value_type: schema.Type) -> nodes.Node:
    """Do what `normalise` does, for a value of any type."""
    if value_type.kind == "struct" and isinstance(node, nodes.Map):
        return _struct(node, value_type)
    if value_type.item.kind != "struct":
        return node
    if isinstance(node, nodes.Seq):
        return node.having([normalise_value(item, value_type.item) for item in node.items])
    if isinstance(node, nodes.Map):
        return node.having(
            {key: normalise_value(item, value_type.item) for key, item in node.entries.items()}
        )
    return node


# Configs share most of their nodes with one another, and so then do their normal forms.
@functools.lru_cache(maxsize=2048)
def _struct(node: nodes.Map, struct: schema.Type) -> nodes.Map:
    given, fields = node.entries, struct.fields
    entries = {}
    for key, field in fields.items():
        if key in given:
            value = normalise_value(given[key], field.type)
            if field.pointer or not field.omit_empty or not _is_omitted(value, field):
                entries[key] = value
    if not given.keys() <= fields.keys():
        entries |= {key: value for key, value in given.items() if key not in fields}
    return nodes.Map(entries, node.source, node.line)


def _is_omitted(node: nodes.Node, field: schema.Field) -> bool:
    if isinstance(node, nodes.Scalar):
        return scalar_types.is_zero(node, field.type)
    if isinstance(node, nodes.Seq):
        return not (node.items or field.keeps_empty)
    if not isinstance(node, nodes.Map) or field.type.kind != "struct":
        return not node.data()
    fields = field.type.fields
    return all(
        key in fields and not fields[key].pointer and _is_omitted(value, fields[key])
        for key, value in node.entries.items()
        if not field.zero_if_unset or key in field.zero_if_unset
    )
