"""The differences between two normalised configs, by document and field."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..yamltree import nodes
from . import config as configs
from . import decode
from . import schema as schemas


class Change(NamedTuple):
    """One difference. `old` is None for an addition, `new` for a removal. An empty path is the whole document.

    `learned` names the kind or the fields in it that only Talos's published schema tells of.
    """

    kind: str
    name: str
    path: nodes.Path
    old: nodes.Node | None
    new: nodes.Node | None
    learned: tuple[str, ...] = ()

    @property
    def document(self) -> str:
        return f"{self.kind}/{self.name}" if self.name else self.kind

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(part for part in self.path if isinstance(part, str))


def changes(before: configs.Config, after: configs.Config) -> list[Change]:
    """List what differs between two configs. A field that Talos takes as unset equals a missing one.

    A document that moves, where its place matters, is listed as removed and added.
    """
    old = {document.identity: document.body for document in before.documents}
    new = {document.identity: document.body for document in after.documents}
    moved = find_moved(list(old), [identity for identity in new if identity in old], after.schema)
    listed = []
    for kind, name in new | old:
        one, other = old.get((kind, name)), new.get((kind, name))
        if (kind, name) in moved:
            listed += [Change(kind, name, (), one, None), Change(kind, name, (), None, other)]
        else:
            field = schemas.Field(type=after.schema.root(kind))
            listed += [Change(kind, name, *found) for found in _compare(one, other, field, ())]
    return [_with_learned(change, after.schema) for change in listed] if after.schema.addition else listed


def _with_learned(change: Change, schema: schemas.Schema) -> Change:
    sides = (side for side in (change.old, change.new) if side is not None)
    paths = (path for side in sides for path in schema.find_learned(change.kind, change.path, side))
    names = (decode.label(change.kind, tuple(key for key in path if isinstance(key, str))) for path in paths)
    return change._replace(learned=tuple(dict.fromkeys(names)))


def is_ordered(kind: str, schema: schemas.Schema) -> bool:
    """Tell whether Talos reads a kind's documents in their order. Of an unknown kind, it may."""
    if kind == "LinkAliasConfig":
        return not schema.contract.sorts_link_aliases
    return kind == "KubeAuthorizerConfig" or not schema.is_in_tables(kind)


def find_moved(
    present: Sequence[configs.Identity], wanted: Sequence[configs.Identity], schema: schemas.Schema
) -> set[configs.Identity]:
    """Find the `present` documents that must go to the end, where new ones go, to stand in the `wanted` order."""
    moved = set()
    for kind in {kind for kind, name in wanted if name and is_ordered(kind, schema)}:
        ahead = iter(present)  # each search goes on where the last one ended
        in_turn = (identity for identity in wanted if identity[0] == kind)
        moved |= {identity for identity in in_turn if identity not in ahead and identity in present}
    return moved


def within(document: Change, old: nodes.Map, new: nodes.Map) -> list[Change]:
    """List the changes between two bodies of one document."""
    return [
        Change(document.kind, document.name, *found) for found in _compare(old, new, schemas.ANY_FIELD, ())
    ]


def same(one: nodes.Node | None, other: nodes.Node | None) -> bool:
    """Tell whether two trees hold the same data, whatever the order of their keys. `true` is not 1."""
    if one is other or one is None or other is None:
        return one is other
    if isinstance(one, nodes.Map) and isinstance(other, nodes.Map):
        return one.entries.keys() == other.entries.keys() and all(
            same(v, other.entries[k]) for k, v in one.entries.items()
        )
    if isinstance(one, nodes.Seq) and isinstance(other, nodes.Seq):
        return len(one.items) == len(other.items) and all(map(same, one.items, other.items))
    first, second = one.data(), other.data()
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def is_unset(node: nodes.Node | None, field: schemas.Field) -> bool:
    """Tell whether a field means nothing to Talos, which writes some unset ones out (`certSANs: []`, `key: ""`)."""
    if node is None or field.pointer or field.keeps_empty or field.type.kind == "any":
        return node is None
    if isinstance(node, nodes.Map) and field.type.kind == "struct":
        return all(
            is_unset(child, field.type.fields.get(key, schemas.ANY_FIELD))
            for key, child in node.entries.items()
        )
    return not node.data()


def item_identity(item: nodes.Node, field: schemas.Field) -> object:
    """Return what tells a list item from its siblings, in the lists that Talos merges by key; else None."""
    keys = field.custom_merge.partition(":")[2].split("|")
    return (
        next(((key, item.get(key)) for key in keys if item.get(key)), None)
        if isinstance(item, nodes.Map)
        else None
    )


def _compare(
    old: nodes.Node | None, new: nodes.Node | None, field: schemas.Field, path: nodes.Path
) -> Iterator[tuple[nodes.Path, nodes.Node | None, nodes.Node | None]]:
    if same(old, new):
        return
    holder = field.type
    # A section that comes or goes is listed field by field, so each field can be judged.
    if path and old is None and isinstance(new, nodes.Map) and new.entries:
        old = new.having({})
    if path and new is None and isinstance(old, nodes.Map) and old.entries:
        new = old.having({})
    if isinstance(old, nodes.Map) and isinstance(new, nodes.Map):
        for key in new.entries | old.entries:
            inner = holder.fields.get(key) or schemas.Field(
                type=holder.item if holder.kind == "map" else schemas.ANY, pointer=True
            )
            sides = old.entries.get(key), new.entries.get(key)
            if not all(is_unset(side, inner) for side in sides):
                yield from _compare(*sides, inner, (*path, key))
    elif isinstance(old, nodes.Seq) and isinstance(new, nodes.Seq):
        found = list(_compare_items(old, new, field, path))
        reordered = not found and not all(
            _equivalent(a, b, field) for a, b in zip(old.items, new.items, strict=True)
        )
        yield from [(path, old, new)] if reordered else found
    else:
        yield path, old, new


def _equivalent(one: nodes.Node, other: nodes.Node, list_field: schemas.Field) -> bool:
    return next(_compare(one, other, schemas.Field(type=list_field.type.item), ()), None) is None


def _compare_items(
    old: nodes.Seq, new: nodes.Seq, field: schemas.Field, path: nodes.Path
) -> Iterator[tuple[nodes.Path, nodes.Node | None, nodes.Node | None]]:
    unmatched = dict(enumerate(old.items))
    added = []
    for index, item in enumerate(new.items):
        identity = item_identity(item, field)
        partners = (
            at
            for at, other in unmatched.items()
            if (item_identity(other, field) == identity if identity else _equivalent(other, item, field))
        )
        if (partner := next(partners, None)) is None:
            added.append(((*path, index), None, item))
        else:
            yield from _compare(
                unmatched.pop(partner), item, schemas.Field(type=field.type.item), (*path, index)
            )
    yield from (((*path, index), item, None) for index, item in unmatched.items())
    yield from added
