"""Talos's strategic merge of two decoded values.

- Sections and maps merge key by key. A zero value does not overwrite, unless the field is a pointer.
- Lists append, except those that are replaced whole and those whose items have an identity. An empty list clears
  one in which emptiness has a meaning.
- Bytes and certificate pairs are replaced whole, as is anything marked `$patch: replace`.
- In free-form maps both sides must have the same type.
"""

from typing import NamedTuple

from .. import errors
from ..yamltree import nodes
from . import contract as contracts
from . import decode, encode, scalar_types, schema

_BYTES = ("base64", "hexbytes")
_TYPE_NAMES = {str: "text", bool: "a boolean", int: "a whole number", float: "a decimal number"}


class Merger(NamedTuple):
    """Merges the values of one kind. With `restating`, a list entry that is already there is not added again."""

    kind: str
    contract: contracts.Contract
    restating: bool

    def mapping(self, left: nodes.Map, right: nodes.Map, holder: schema.Type, path: nodes.Path) -> nodes.Map:
        """Merge `right` over `left`. `holder` is their type, and `path` names them in errors."""
        if right.replaces or holder.name.startswith("x509."):
            return right
        entries = dict(left.entries)
        item_field = schema.ANY_FIELD if holder.kind == "struct" else schema.Field(type=holder.item)
        for key, value in right.entries.items():
            old = entries.get(key)
            field = holder.fields.get(key, item_field)
            if old is None and isinstance(value, nodes.Seq) and field.custom_merge.startswith("key:"):
                old = value.having([])  # the patch's own items fold into each other
            if old is None or nodes.is_null(old):
                entries[key] = value
            else:
                entries[key] = self._value(old, value, field, (*path, key))
        return left.having(entries)

    def _value(
        self, left: nodes.Node, right: nodes.Node, field: schema.Field, path: nodes.Path
    ) -> nodes.Node:
        if field.replaced or (isinstance(right, nodes.Map | nodes.Seq) and right.replaces):
            keeps_left = isinstance(right, nodes.Map) and not right.entries and not right.replaces
            return left if keeps_left else right
        if field.type.kind == "argvalue" or (field.keeps_empty and not right.data()):
            return right
        if field.type.kind == "any":
            self._require_same_type(left, right, path)
        if isinstance(left, nodes.Map) and isinstance(right, nodes.Map):
            return self.mapping(left, right, field.type, path)
        if isinstance(left, nodes.Seq) and isinstance(right, nodes.Seq):
            return self._list(left, right, field, path)
        return right if isinstance(right, nodes.Scalar) and self._overwrites(right, field) else left

    def _overwrites(self, value: nodes.Scalar, field: schema.Field) -> bool:
        return (
            not scalar_types.is_zero(value, field.type)
            or isinstance(value.value, bool)
            or field.type.kind in _BYTES
            or (field.pointer and field.type.kind != "url" and self.contract.zero_overwrites_pointers)
        )

    def _require_same_type(self, left: nodes.Node, right: nodes.Node, path: nodes.Path) -> None:
        if _type_name(left) != _type_name(right):
            hint = "remove it with `$patch: delete`, in an earlier patch if you set it anew"
            raise errors.TalmError(
                f"`{decode.label(self.kind, path)}` is {_type_name(left)} ({left.where}), "
                f"and Talos cannot merge {_type_name(right)} into that",
                where=right.where,
                hint=hint,
            )

    def _list(self, left: nodes.Seq, right: nodes.Seq, field: schema.Field, path: nodes.Path) -> nodes.Seq:
        item_type = field.type.item
        rule, _, keys = field.custom_merge.partition(":")
        items = list(left.items)
        present = [_meaning(item, item_type) for item in items] if self.restating else []
        for item in right.items:
            if self.restating and _meaning(item, item_type) in present:
                continue
            # An item replaces the last such item from before the patch, but merges into the first of any.
            rivals = left.items[::-1] if rule == "key-replace" else items
            index = self._match(rivals, item, keys.split("|"), item_type) if keys else None
            if index is None:
                items.append(item)
            elif rule == "key-replace":
                items[len(rivals) - 1 - index] = item
            else:
                items[index] = self._value(items[index], item, schema.Field(type=item_type), (*path, index))
        return left.having(items)

    def _match(
        self, items: list[nodes.Node], item: nodes.Node, keys: list[str], struct: schema.Type
    ) -> int | None:
        def identity(node: nodes.Node, key: str) -> object:
            value = node.find(key) if isinstance(node, nodes.Map) else None
            meaning = None if value is None else _meaning(value, struct.fields[key].type)
            return meaning if isinstance(meaning, dict) else meaning or None

        keys = [key for key in keys if key in struct.fields]
        key = next((key for key in keys if identity(item, key) is not None), keys[0])
        wanted = identity(item, key)
        if wanted is None and len(keys) > 1:
            return None
        # Talos compares a selector's `physical` by pointer, so no two such selectors are equal.
        if isinstance(wanted, dict) and "physical" in wanted and not self.restating:
            return None
        return next((index for index, other in enumerate(items) if identity(other, key) == wanted), None)


def _meaning(node: nodes.Node, value_type: schema.Type) -> object:
    return encode.normalise_value(node, value_type).data()


def _type_name(node: nodes.Node) -> str:
    if isinstance(node, nodes.Scalar):
        return "null" if node.value is None else _TYPE_NAMES.get(type(node.value), "a date")
    return "a mapping" if isinstance(node, nodes.Map) else "a list"
