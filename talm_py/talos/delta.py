"""The patch that turns one normalised config into another, as a project applies patches."""

from .. import errors
from ..yamltree import nodes
from . import config as configs
from . import diff, directives, merge
from . import schema as schemas

_HEADER = ("apiVersion", "kind", "name")
_NAMING_KEYS = ("address", "name", "interface", "path", "mountPath", "destination", "network", "gateway")


def make_patch(before: configs.Config, after: configs.Config, *, as_written: bool = True) -> list[nodes.Node]:
    """Make the undecoded patch documents that turn one config into another.

    With `as_written`, a value that came from a `!ref` is written as that reference.
    """
    present, wanted = ([document.identity for document in config.documents] for config in (before, after))
    staying = set(wanted) - diff.find_moved(present, wanted, after.schema)
    documents: list[nodes.Node] = [
        _with_header(document, {directives.KEY: nodes.string("delete", document.body)})
        for document in before.documents
        if document.identity not in staying
    ]
    for document in after.documents:
        old = before.find(document.kind, document.name)
        if old is None or document.identity not in staying:
            documents.append(document.body)
            continue
        maker = _Maker(document.kind, after.schema)
        change = maker.value(old.body, document.body, schemas.Field(type=after.schema.root(document.kind)))
        if isinstance(change, nodes.Map):
            documents.append(_with_header(document, change.entries))
    return [_as_written(document) for document in documents] if as_written else documents


def _with_header(document: configs.Document, entries: dict[str, nodes.Node]) -> nodes.Map:
    body = document.body
    header = {key: body.entries[key] for key in _HEADER if key in body.entries}
    if document.kind == configs.LEGACY and not entries.keys() & {"machine", "cluster", "debug", "persist"}:
        header = {"machine": body.having({})}
    return body.having(header | entries)


def _directive(word: str, like: nodes.Node, entries: dict[str, nodes.Node] | None = None) -> nodes.Map:
    source = nodes.Source(like.source.file)
    return nodes.Map({directives.KEY: nodes.build(word, source), **(entries or {})}, source, 0)


def _replacing(node: nodes.Node) -> nodes.Node:
    if isinstance(node, nodes.Seq):
        return nodes.Seq([_directive("replace", node), *node.items], nodes.Source(node.source.file), 0)
    return _directive("replace", node, node.entries) if isinstance(node, nodes.Map) else node


def _item_delete(item: nodes.Node, siblings: nodes.Seq, field: schemas.Field) -> nodes.Map | None:
    """An order that picks this item alone, by a key that names it and holds no secret."""
    if not isinstance(item, nodes.Map) or field.type.item.kind != "struct":
        return None
    for key in _NAMING_KEYS:
        twins = [
            other
            for other in siblings.items
            if isinstance(other, nodes.Map) and other.text(key) == item.text(key)
        ]
        if item.text(key) and len(twins) == 1:
            return _directive("delete", item, {key: item.entries[key]})
    return None


def _as_written(node: nodes.Node) -> nodes.Node:
    if node.source.written is not None and isinstance(node, nodes.Scalar):
        return node.source.written
    if isinstance(node, nodes.Map):
        return node.having({key: _as_written(child) for key, child in node.entries.items()})
    return node.having([_as_written(item) for item in node.items]) if isinstance(node, nodes.Seq) else node


class _Maker:
    def __init__(self, kind: str, schema: schemas.Schema, *, inside_item: bool = False) -> None:
        self._schema, self._inside_item = schema, inside_item
        self._merger = merge.Merger(kind, schema.contract, restating=True)

    def value(self, old: nodes.Node, new: nodes.Node, field: schemas.Field) -> nodes.Node | None:
        """None when there is no difference."""
        if diff.same(old, new):
            return None
        if (
            field.type.kind == "argvalue"
            or field.type.name.startswith("x509.")
            or (field.replaced and new.data())
        ):
            return new
        if isinstance(old, nodes.Map) and isinstance(new, nodes.Map):
            return self._mapping(old, new, field.type)
        if isinstance(old, nodes.Seq) and isinstance(new, nodes.Seq):
            return self._list(old, new, field)
        return _replacing(new)

    def _mapping(self, old: nodes.Map, new: nodes.Map, holder: schemas.Type) -> nodes.Node | None:
        entries: dict[str, nodes.Node] = {}
        for key in new.entries | old.entries:
            field = holder.fields.get(key) or schemas.Field(
                type=holder.item if holder.kind == "map" else schemas.ANY, pointer=True
            )
            before, after = old.entries.get(key), new.entries.get(key)
            if diff.is_unset(after, field):
                if before is not None and not diff.is_unset(before, field):
                    if self._inside_item:
                        return _replacing(new)
                    entries[key] = _directive("delete", before)
            elif before is None and after is not None:
                entries[key] = after
            elif before is not None and after is not None and (change := self.value(before, after, field)):
                if isinstance(after, nodes.Scalar) and not self._takes(old, key, after, holder):
                    return _replacing(new)
                entries[key] = change
        return nodes.Map(entries, nodes.Source(new.source.file), 0) if entries else None

    def _takes(self, old: nodes.Map, key: str, value: nodes.Scalar, holder: schemas.Type) -> bool:
        """A merge ignores zero values, and refuses a change of type."""
        try:
            return diff.same(
                self._merger.mapping(old, old.having({key: value}), holder, ()).entries[key], value
            )
        except errors.TalmError:
            return False

    def _list(self, old: nodes.Seq, new: nodes.Seq, field: schemas.Field) -> nodes.Node:
        """Name only the items that change where that is possible, so that lower layers still reach the list."""
        identities = [diff.item_identity(item, field) for item in old.items]
        if all(identities) and identities == [
            diff.item_identity(item, field) for item in new.items[: len(identities)]
        ]:
            unique = all(identities.count(identity) == 1 for identity in identities)
            pairs = zip(old.items, new.items, strict=False)
            changed = [change for before, after in pairs if (change := self._item(before, after, field))]
            rest = new.items[len(identities) :]
            if unique and self._appendable(rest, old.items, field):
                return nodes.Seq(changed + rest, nodes.Source(new.source.file), 0)
        kept: list[nodes.Node] = []
        deletes = []
        for item in old.items:
            if len(kept) < len(new.items) and diff.same(item, new.items[len(kept)]):
                kept.append(item)
            else:
                deletes.append(_item_delete(item, old, field))
        rest = new.items[len(kept) :]
        orders: list[nodes.Node] = [delete for delete in deletes if delete]
        if (
            len(orders) == len(deletes)
            and not (orders and self._inside_item)
            and self._appendable(rest, kept, field)
        ):
            return nodes.Seq(orders + rest, nodes.Source(new.source.file), 0)
        return _replacing(new)

    def _item(self, old: nodes.Node, new: nodes.Node, field: schemas.Field) -> nodes.Node | None:
        """A list item that Talos finds by key: the key and what changes. Nothing inside one can be deleted."""
        inside = _Maker(self._merger.kind, self._schema, inside_item=True)
        change = inside.value(old, new, schemas.Field(type=field.type.item))
        if not isinstance(change, nodes.Map) or not isinstance(new, nodes.Map):
            return change
        if field.custom_merge.startswith("key-replace"):
            return new
        keys = [key for key in field.custom_merge.partition(":")[2].split("|") if key in new.entries]
        return change.having({key: new.entries[key] for key in keys} | change.entries)

    def _appendable(self, items: list[nodes.Node], present: list[nodes.Node], field: schemas.Field) -> bool:
        identities = [identity for item in present + items if (identity := diff.item_identity(item, field))]
        repeated = any(diff.same(item, other) for item in items for other in present)
        return not repeated and all(identities.count(identity) == 1 for identity in identities)
