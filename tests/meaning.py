"""Compare two config texts by what Talos takes from them."""

from talm_py.talos import config, scalar_types
from talm_py.yamltree import nodes, scalars


def meaning(text, schema):
    """Each document's data, without the zero values that Talos cannot tell from unset ones."""
    loaded = config.load(text, "config", schema)
    return [_value(document.body, schema.root(document.kind)) for document in loaded.documents]


def _value(node, value_type):
    if isinstance(node, nodes.Seq):
        return [_value(item, value_type.item) for item in node.items]
    if isinstance(node, nodes.Scalar):
        return (
            node.text.removesuffix("T00:00:00Z") if isinstance(node.value, scalars.Timestamp) else node.value
        )
    if value_type.kind != "struct":
        return {key: _value(item, value_type.item) for key, item in node.entries.items()}
    kept = {}
    for key, item in node.entries.items():
        field = value_type.fields[key]
        value = _value(item, field.type)
        zero = scalar_types.is_zero(item, field.type) if isinstance(item, nodes.Scalar) else not value
        if field.pointer or not zero:
            kept[key] = value
    return kept
