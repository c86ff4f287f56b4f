"""Which value made a template write a field. It is found by changing the value, and rendering again."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from .. import errors
from ..chart import context
from ..project import nodefile
from ..project import values as project_values
from ..yamltree import nodes, scalars
from . import leaves, masking, node, render

# The kind of a document, a path with no list indexes, and the text there. Merging changes none of them.
_Field = tuple[str, tuple[str, ...], str]
_Written = dict[tuple[str, _Field], nodes.Node]
# Each value that is tried costs a render.
_MOST_TRIED = 200


class Cause(NamedTuple):
    """A value's path, and where it was given."""

    path: str
    where: errors.Location


class Provenance:
    """Answers for the fields of one composed node."""

    def __init__(self, composed: node.Composed) -> None:
        self._render, self._layers = composed.render, composed.stack.layers
        self._rendered = functools.cache(self._render_with_change)
        self._values = {
            path: leaf
            for path, leaf in nodes.leaves(composed.render.values.tree)
            if isinstance(leaf, nodes.Scalar) and not nodes.is_null(leaf)
        }

    def find_template(self, leaf: leaves.Leaf) -> errors.Location | None:
        """Give the template line that wrote a field of the node file's generated part."""
        written = (self._rendered(None) or {}).get(_key(leaf))
        is_generated = leaf.node.source.layer == nodefile.CHART_LAYER
        return self._render.location(written.where) if written and is_generated else None

    def find_values(self, leaf: leaves.Leaf) -> list[Cause]:
        """List the values whose text is in a field, or else the switches without which it is not written."""
        key = _key(leaf)
        if key not in (self._rendered(None) or {}):
            return []
        text = key[1][2]
        in_text = [path for path, value in self._values.items() if _shows(value, text)]
        switches = [path for path, value in self._values.items() if isinstance(value.value, bool)]
        for tried in (in_text, switches):
            found = (path for path in tried[:_MOST_TRIED] if self._decides(path, key))
            if causes := [Cause(self._spell(path), self._values[path].where) for path in found]:
                return list(dict.fromkeys(causes))
        return []

    def _decides(self, path: nodes.Path, key: tuple[str, _Field]) -> bool:
        changed = self._rendered(path)
        # A template that refuses the changed value did look at it.
        return self._values[path].text == key[1][2] if changed is None else key not in changed

    @staticmethod
    def _spell(path: nodes.Path) -> str:
        """`global` is handed down to each add-on, and is written at the top."""
        return nodes.spell_path(path[path.index("global") :] if "global" in path else path)

    def _render_with_change(self, path: nodes.Path | None) -> _Written | None:
        original = self._render
        try:
            rendering = original if path is None else original.with_values(self._change(path))
            roots = [*rendering.documents, *self._patches(rendering)]
        except errors.TalmError:
            return None
        return dict(_list_fields(roots))

    def _patches(self, rendering: render.Render) -> Iterator[nodes.Node]:
        for layer in node.load_scoped_layers(rendering, self._layers):
            yield from (root for root in layer.roots if root.source.file.endswith(render.RENDERED))

    def _change(self, path: nodes.Path) -> project_values.Values:
        tree = _alter_at(self._render.values.tree, path)
        assert isinstance(tree, nodes.Map)
        return project_values.Values(tree, context.values_data(tree))


def _key(leaf: leaves.Leaf) -> tuple[str, _Field]:
    return leaf.node.source.layer, _field(leaf.document.kind, leaf.path, leaf.node)


def _field(kind: str, path: nodes.Path, leaf: nodes.Node) -> _Field:
    text = leaf.text if isinstance(leaf, nodes.Scalar) else ""
    return kind, tuple(step for step in path if isinstance(step, str)), text


def _list_fields(roots: list[nodes.Node]) -> Iterator[tuple[tuple[str, _Field], nodes.Node]]:
    for root in roots:
        for path, leaf in nodes.leaves(root):
            yield (leaf.source.layer, _field(masking.kind_of(root), path, leaf)), leaf


def _shows(value: nodes.Scalar, text: str) -> bool:
    if not value.text or value.text not in text:
        return False
    return re.search(rf"(?<!\w){re.escape(value.text)}(?!\w)", text) is not None


def _alter_at(tree: nodes.Node, path: nodes.Path) -> nodes.Node:
    if isinstance(tree, nodes.Map):
        key = str(path[0])
        return tree.having(tree.entries | {key: _alter_at(tree.entries[key], path[1:])})
    if isinstance(tree, nodes.Seq):
        items, at = list(tree.items), int(path[0])
        items[at] = _alter_at(items[at], path[1:])
        return tree.having(items)
    assert isinstance(tree, nodes.Scalar)
    return _alter(tree)


def _alter(value: nodes.Scalar) -> nodes.Scalar:
    """Give the nearest other value, so that an address most likely stays an address."""
    other: bool | int | float | str
    if isinstance(value.value, bool):
        other = not value.value
    elif isinstance(value.value, int | float):
        other = value.value + 1
    elif digit := re.search(r"\d(?=\D*$)", value.text):
        other = f"{value.text[: digit.start()]}{int(digit[0]) ^ 1}{value.text[digit.end() :]}"
    else:
        other = f"{value.text}x"
    return nodes.Scalar(
        other if isinstance(other, str) else scalars.spell(other), other, value.source, value.line
    )
