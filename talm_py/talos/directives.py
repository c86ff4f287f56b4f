"""`$patch: delete` and `$patch: replace`: finding them in a patch, and carrying out deletes."""

from typing import NamedTuple

from .. import errors
from ..yamltree import nodes
from . import decode
from . import schema as schemas

KEY = "$patch"
# Talos selects a list item by comparing text, which numbers and booleans do not have.
_UNSELECTABLE = (
    "bool",
    "int",
    "int32",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "struct",
    "list",
    "map",
)


class Delete(NamedTuple):
    """One `$patch: delete`. An empty path is the document. `selector` is the key and text that pick a list item."""

    path: tuple[str, ...]
    where: errors.Location
    selector: tuple[str, str] | None = None


class AbsentError(errors.TalmError):
    """There is nothing to delete."""


class Extractor:
    """Takes the directives out of one document. Without `replace`, that word means nothing, as in Talos."""

    def __init__(self, problems: list[errors.Problem], *, replace: bool) -> None:
        self.deletes: list[Delete] = []
        self._problems, self._replace = problems, replace

    def strip(self, node: nodes.Node, path: nodes.Path = ()) -> nodes.Node | None:
        """Return the node without its directives, or None if only deletes were in it."""
        if isinstance(node, nodes.Map):
            return self._mapping(node, path)
        return self._list(node, path) if isinstance(node, nodes.Seq) else node

    def _mapping(self, node: nodes.Map, path: nodes.Path) -> nodes.Map | None:
        directive = node.text(KEY) if KEY in node.entries else ""
        if directive == "delete":
            self._note_delete(node, path)
            return None
        replaces = self._replace and directive == "replace"
        entries = {}
        for key, child in node.entries.items():
            kept = child if isinstance(child, nodes.Scalar) else self.strip(child, (*path, key))
            if kept is not None and not (replaces and key == KEY):
                entries[key] = kept
        mapping = node.having(entries)
        mapping.replaces = replaces
        return mapping if entries or replaces or not node.entries else None

    def _list(self, node: nodes.Seq, path: nodes.Path) -> nodes.Seq | None:
        items = []
        replaces = False
        for index, item in enumerate(node.items):
            if (
                self._replace
                and isinstance(item, nodes.Map)
                and len(item.entries) == 1
                and item.text(KEY) == "replace"
            ):
                replaces = True
                if index:
                    self._problems.append(
                        errors.Problem("`$patch: replace` must be the list's first item", item.where)
                    )
            elif (kept := self.strip(item, (*path, index))) is not None:
                items.append(kept)
        sequence = node.having(items)
        sequence.replaces = replaces
        return sequence if items or replaces or not node.items else None

    def _note_delete(self, node: nodes.Map, path: nodes.Path) -> None:
        is_item = bool(path) and isinstance(path[-1], int)
        keys = tuple(part for part in path if isinstance(part, str))
        selectors = [key for key in node.entries if key != KEY]
        if len(keys) != len(path) - is_item:
            hint = "restate the item with `$patch: replace` in it, or delete the item and add it again"
            self._problems.append(
                errors.Problem("nothing inside a list item can be deleted", node.where, hint)
            )
        elif is_item and not selectors:
            hint = "add the key that names the item, such as `interface: eth0`"
            self._problems.append(
                errors.Problem("this delete does not say which item it means", node.where, hint)
            )
        else:
            selector = (selectors[0], node.text(selectors[0])) if is_item else None
            self.deletes.append(Delete(keys, node.where, selector))


def apply_delete(delete: Delete, body: nodes.Map, kind: str, schema: schemas.Schema) -> nodes.Map:
    """Return a document's body without the field or item. Raises AbsentError if that is not there."""
    return _Deletion(delete, kind, schema).within(body, schema.root(kind), 0)


class _Deletion(NamedTuple):
    order: Delete
    kind: str
    schema: schemas.Schema

    def _failure(
        self, error: type[errors.TalmError], reason: str, hint: str | None = None
    ) -> errors.TalmError:
        target = decode.label(self.kind, self.order.path)
        return error(f"cannot delete from `{target}`: {reason}", where=self.order.where, hint=hint)

    def within(self, node: nodes.Map, holder: schemas.Type, depth: int) -> nodes.Map:
        path = self.order.path
        key = path[depth]
        field = self._field(holder, depth)
        child = node.entries.get(key)
        if depth == len(path) - 1:
            if self.order.selector:
                return node.having(node.entries | {key: self._without_item(child, field.type)})
            if child is None and holder.kind != "struct":
                raise self._failure(AbsentError, "there is no such key")
            return node.having({name: value for name, value in node.entries.items() if name != key})
        if isinstance(child, nodes.Map):
            return node.having(node.entries | {key: self.within(child, field.type, depth + 1)})
        # Walking on reports a mistyped key even below a section that is not there.
        self.within(node.having({}), field.type, depth + 1)
        if field.pointer or field.type.kind != "struct" or holder.kind != "struct":
            raise self._failure(AbsentError, f"`{decode.label(self.kind, path[: depth + 1])}` is not set")
        return node

    def _field(self, holder: schemas.Type, depth: int) -> schemas.Field:
        path = self.order.path[: depth + 1]
        if holder.kind in ("map", "any"):
            return schemas.Field(type=holder.item)
        if holder.kind != "struct" or holder.name.startswith("x509."):
            raise self._failure(
                errors.TalmError, f"`{decode.label(self.kind, path[:-1])}` goes only as a whole"
            )
        if path[-1] in holder.fields or decode.is_allowed(self.kind, path, self.schema):
            return holder.fields.get(path[-1], schemas.ANY_FIELD)
        raise errors.ProblemsError(
            [decode.unknown_key(self.kind, path, holder, self.order.where, self.schema)]
        )

    def _without_item(self, node: nodes.Node | None, holder: schemas.Type) -> nodes.Seq:
        key, text = self.order.selector or ("", "")
        field = holder.item.fields.get(key) if holder.kind == "list" else None
        if field is None or field.type.kind in _UNSELECTABLE:
            hint = "the item's first key must be a text field; or replace the list: `- $patch: replace`"
            raise self._failure(errors.TalmError, f"Talos cannot select an item by `{key}`", hint)
        if isinstance(node, nodes.Seq):
            for item in node.items:
                if isinstance(item, nodes.Map) and item.text(key) == text:
                    rest = list(node.items)
                    rest.remove(item)
                    return node.having(rest)
        raise self._failure(AbsentError, f"no item has that `{key}`")
