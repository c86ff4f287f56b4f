"""The single fields of a config, each under a key that stays the same from layer to layer."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..talos import config as configs
from ..talos import diff
from ..talos import schema as schemas
from ..yamltree import nodes

Key = tuple[object, ...]


@dataclass(frozen=True)
class Leaf:
    """A scalar, or an empty map or list, and where it stands in its document."""

    document: configs.Document
    path: nodes.Path
    node: nodes.Node

    @property
    def label(self) -> str:
        return nodes.spell_path(
            self.path if self.document.kind == configs.LEGACY else (str(self.document), *self.path)
        )


def of_config(config: configs.Config) -> Iterator[tuple[Key, Leaf]]:
    """Yield each field of every document."""
    for document in config.documents:
        yield from of_document(document, config.schema)


def of_document(document: configs.Document, schema: schemas.Schema) -> Iterator[tuple[Key, Leaf]]:
    """Yield each field of a document. Its kind counts only if it has nothing else."""
    root = schemas.Field(type=schema.root(document.kind))
    for key, path, leaf in _walk(document.body, root, document.identity, ()):
        if path not in (("apiVersion",), ("kind",)) or len(document.body.entries) == 2:
            yield key, Leaf(document, path, leaf)


def _walk(
    value: nodes.Node, holder: schemas.Field, key: Key, path: nodes.Path
) -> Iterator[tuple[Key, nodes.Path, nodes.Node]]:
    """Yield each leaf. A list item is keyed by its identity or content, since its index shifts from layer to layer."""
    if isinstance(value, nodes.Map) and value.entries:
        for name, child in value.entries.items():
            inner = holder.type.fields.get(name) or schemas.Field(type=holder.type.item)
            yield from _walk(child, inner, (*key, name), (*path, name))
    elif isinstance(value, nodes.Seq) and value.items:
        names = [repr(diff.item_identity(item, holder) or item.data()) for item in value.items]
        for index, item in enumerate(value.items):
            step = (names[index], names[:index].count(names[index]))
            yield from _walk(item, schemas.Field(type=holder.type.item), (*key, step), (*path, index))
    else:
        yield key, path, value
