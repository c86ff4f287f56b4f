"""Give a config the order of lists and documents that talm's node file shows.

Laid over the preset, the file's items would follow the preset's: a default mirror would come before the site's own.
"""

from ...compose import layers
from ...talos import config as configs
from ...talos import diff, patch
from ...talos import schema as schemas
from ...yamltree import nodes


def restore(config: configs.Config, stack: layers.Stack) -> configs.Config:
    """Order a config as the node file does, which is the stack's last layer. What only the preset gives goes last."""
    body = stack.layers[-1]
    # A body with no type is a patch and no render, and talm too puts its items last.
    if layers.machine_type([body]) is None:
        return config
    steps = patch.parse(body.roots, config.schema, repeats=True)
    shown = patch.apply(stack.stages[0], steps, restating=True).normalised()
    places = {document.identity: at for at, document in enumerate(shown.documents)}
    documents = []
    for document in sorted(config.documents, key=lambda each: places.get(each.identity, len(places))):
        field = schemas.Field(type=config.schema.root(document.kind))
        documents.append(document.having(_order_map(document.body, shown.body(*document.identity), field)))
    return config.having(documents)


def _order(node: nodes.Node, shown: nodes.Node | None, field: schemas.Field) -> nodes.Node:
    if isinstance(node, nodes.Map) and isinstance(shown, nodes.Map):
        return _order_map(node, shown, field)
    if isinstance(node, nodes.Seq) and isinstance(shown, nodes.Seq):
        return _order_list(node, shown, field)
    return node


def _order_map(node: nodes.Map, shown: nodes.Map, field: schemas.Field) -> nodes.Map:
    holder = field.type
    other = schemas.Field(type=holder.item if holder.kind == "map" else schemas.ANY)
    return node.having(
        {
            key: _order(child, shown.entries.get(key), holder.fields.get(key, other))
            for key, child in node.entries.items()
        }
    )


def _order_list(node: nodes.Seq, shown: nodes.Seq, field: schemas.Field) -> nodes.Seq:
    rest, items = list(node.items), []
    for wanted in shown.items:
        identity = diff.item_identity(wanted, field)
        twins = (
            item
            for item in rest
            if diff.same(item, wanted) or (identity and diff.item_identity(item, field) == identity)
        )
        if (twin := next(twins, None)) is not None:
            rest.remove(twin)
            items.append(_order(twin, wanted, schemas.Field(type=field.type.item)))
        elif any(diff.same(item, wanted) for item in items):
            items.append(wanted)  # the file repeats it, and the merge took that for a restatement
    return node.having(items + rest)
