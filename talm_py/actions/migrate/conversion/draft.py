"""A v1alpha1 document while its fields move into new documents, with its tags and directives as written."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .... import errors
from ....machine import facts as node_facts
from ....machine import selectors
from ....secrets import references
from ....talos import config as configs
from ....talos import directives, literals, superseded
from ....talos import schema as schemas
from ....yamltree import nodes, scalars

DELETE = {directives.KEY: "delete"}
Name = str | nodes.Scalar
Nics = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True, kw_only=True)
class Context:
    """What is known beyond the text. A project fills it from the nodes that a patch reaches.

    `present` are their configs before the migration, `below` the documents that the patch may meet after
    it, and `nics` their hardware, None where no facts are recorded. `keep` maps what must stay to why.
    `inputs` are the configs that a JSON6902 patch was applied to.
    """

    schema: schemas.Schema
    whole: bool = False
    role: str = ""
    values: nodes.Map | None = None
    present: Sequence[configs.Config] = ()
    below: Sequence[configs.Document] | None = None
    nics: Sequence[Nics | None] = ()
    inputs: Sequence[configs.Config] = ()
    keep: Mapping[str, str] = field(default_factory=dict)


def read_nics(facts: node_facts.Facts | None) -> Nics | None:
    """List a node's NICs, as its facts have them."""
    links = facts.specs(node_facts.LINKS).items() if facts else ()
    return {name: link for name, link in links if selectors.is_physical(link)} if facts else None


class NoHomeError(Exception):
    """A setting that no document can hold."""

    def __init__(self, path: str, node: nodes.Node, reason: str, hint: str | None = None) -> None:
        super().__init__(path)
        self.path, self.where, self.reason, self.hint = path, node.where, reason, hint


class Move(NamedTuple):
    """Fields that go together. With `displaced`, the generated base has a document that refuses them."""

    name: str
    since: str
    paths: str
    run: Callable[["Conversion"], None]
    displaced: bool = False


class Key(NamedTuple):
    """Names a new document. One that is `controlplane_only` goes into a file that workers do not get."""

    kind: str
    name: str
    controlplane_only: bool


def directive(node: nodes.Node | None) -> str:
    """Give the word of a node's `$patch` directive, or "" if it has none."""
    if isinstance(node, nodes.Seq):
        first = node.items[0] if node.items else None
        alone = isinstance(first, nodes.Map) and len(first.entries) == 1
        return "replace" if alone and directive(first) == "replace" else ""
    return node.text(directives.KEY) if isinstance(node, nodes.Map) else ""


def is_delete(node: nodes.Node | None) -> bool:
    """Tell whether a node is a `$patch: delete`."""
    return directive(node) == "delete"


def build_at(data: object, like: nodes.Node) -> nodes.Node:
    """Build a value at the position of the node that it replaces, so that it gets that node's comments."""
    return nodes.build(data, like.source, like.line)


def blank_tags(node: nodes.Node) -> nodes.Node:
    """Put a null in the place of each tagged node, whose value is not known yet."""
    if node.tag is not None:
        return nodes.build(None, node.source, node.line)
    if isinstance(node, nodes.Map):
        return node.having({key: blank_tags(child) for key, child in node.entries.items()})
    return node.having(list(map(blank_tags, node.items))) if isinstance(node, nodes.Seq) else node


def copy_tree(node: nodes.Node) -> Any:
    """Copy a tree, so that the copy can be changed in place."""
    return nodes.map_scalars(node, copy.copy)


def text_of(name: Name) -> str:
    """Give a document's name as text."""
    return name if isinstance(name, str) else name.text


class Conversion:
    """One conversion in progress: moves take fields out of `legacy`, and put them into `documents`."""

    def __init__(
        self, legacy: nodes.Map, context: Context, others: Mapping[configs.Identity, nodes.Map]
    ) -> None:
        self.original, self.context, self.others = legacy, context, others
        self.legacy: nodes.Map = copy_tree(legacy)
        self.whole = context.whole
        self.role = context.role or legacy.text("machine", "type").replace("init", "controlplane")
        self.removed: dict[configs.Identity, nodes.Node] = {}
        self.documents: dict[Key, dict[str, Any]] = {}
        self.notes: list[errors.Problem] = []
        self.kept: dict[str, str] = {}

    @property
    def controlplane(self) -> bool:
        return self.role == "controlplane"

    def note(self, message: str, node: nodes.Node, hint: str | None = None) -> None:
        """Warn the user about a node."""
        self.notes.append(errors.Problem(message, node.where, hint))

    @contextlib.contextmanager
    def unit(self, name: str, *, displaced: bool = False) -> Iterator[None]:
        """Move all of something, or leave all of it in v1alpha1, or stop where it cannot stay."""
        saved = copy_tree(self.legacy), dict(self.removed), _clone(self.documents), list(self.notes)
        try:
            yield
        except NoHomeError as error:
            if displaced and not self.whole:
                hint = error.hint or "remove it, or stay on the present contract, which newer nodes also run"
                message = f"`{error.path}` cannot be migrated: {error.reason}"
                raise errors.TalmError(message, where=error.where, hint=hint) from None
            self.legacy, self.removed, self.documents, self.notes = saved
            self.kept[name] = reason = self.context.keep.get(name) or f"`{error.path}`: {error.reason}"
            self.notes.append(errors.Problem(f"{name} stays in v1alpha1: {reason}", error.where))

    def check_free(self, name: str, node: nodes.Node) -> None:
        """Raise NoHomeError if the project keeps this move's fields in v1alpha1."""
        if name in self.context.keep:
            raise NoHomeError(name, node, self.context.keep[name])

    # Reading.

    def touches(self, path: str) -> nodes.Node | None:
        """Find the node at a path, or the reference or directive above it that decides it."""
        node: nodes.Node | None = self.legacy
        for key in path.split("."):
            if node is not None and (node.tag == references.REF or directive(node)):
                return node
            node = node.entries.get(key) if isinstance(node, nodes.Map) else None
        return node

    def find(self, path: str) -> nodes.Node | None:
        """Find the node at a dotted path. A null counts as absent."""
        holder = self._holder(path)
        node = holder.entries.get(path.rpartition(".")[2]) if holder else None
        return None if nodes.is_null(node) else node

    def take(self, path: str) -> nodes.Node | None:
        """Remove the node at a dotted path, and return it. A null counts as absent."""
        holder = self._holder(path)
        node = holder.entries.pop(path.rpartition(".")[2], None) if holder else None
        return None if nodes.is_null(node) else node

    def _holder(self, path: str) -> nodes.Map | None:
        holder, struct = self.legacy, self.context.schema.root(configs.LEGACY)
        for key in path.split(".")[:-1]:
            child = holder.entries.get(key)
            if child is None or nodes.is_null(child):
                return None
            struct = struct.fields[key].type
            holder.entries[key] = holder = _spread(self.mapping(child, key), struct)
        return holder

    def _open_reference(self, node: nodes.Node, path: str) -> nodes.Node:
        """Turn a reference to a collection into a collection of references."""
        if node.tag != references.REF:
            return node
        if self.context.values is None:
            raise NoHomeError(path, node, "it changes shape, and its `!ref` hides the content")
        found = references.resolve(node, self.context.values)
        self.note(f"`{path}` changes shape, so its `!ref` became one for each present entry", node)
        if isinstance(found, nodes.Map):
            return found.having({key: each.source.written or each for key, each in found.entries.items()})
        if isinstance(found, nodes.Seq):
            return found.having([each.source.written or each for each in found.items])
        return found

    def mapping(self, node: nodes.Node | None, path: str) -> nodes.Map:
        """Read a node as a mapping without its nulls. Anything else gives an empty one."""
        found = None if node is None else self._open_reference(node, path)
        if not isinstance(found, nodes.Map):
            return self.legacy.having({})
        return found.having({key: each for key, each in found.entries.items() if not nodes.is_null(each)})

    def items(self, node: nodes.Node | None, path: str) -> list[nodes.Node]:
        """List a list's entries, without its nulls and its `$patch: replace`."""
        found = None if node is None else self._open_reference(node, path)
        items = found.items[bool(directive(found)) :] if isinstance(found, nodes.Seq) else []
        return [item for item in items if not nodes.is_null(item)]

    def each(self, node: nodes.Node | None, path: str, change: Callable[[nodes.Node], object]) -> Any:
        """Reshape every entry of a list, and keep its directive."""
        if node is None or is_delete(node):
            return node
        head = [{directives.KEY: "replace"}] if directive(node) else []
        return nodes.Seq(
            [nodes.build(each, node.source) for each in [*head, *map(change, self.items(node, path))]],
            node.source,
            node.line,
        )

    def peek(self, node: nodes.Node | None) -> str | None:
        """Read a scalar's text, through a reference. None if that needs the values, and they are not at hand."""
        if node is not None and node.tag == references.REF:
            if self.context.values is None:
                return None
            node = references.resolve(node, self.context.values)
        return node.text if isinstance(node, nodes.Scalar) and node.value is not None else ""

    def literal(self, node: nodes.Node | None, path: str) -> str:
        """Read the text of a setting that decides what is written. A reference there raises NoHomeError."""
        if node is not None and node.tag is not None:
            hint = "write the value itself here, or use a `.j2` patch that writes the document"
            raise NoHomeError(path, node, f"its {node.tag} would have to be rewritten or decided now", hint)
        return self.peek(node) or ""

    def flag(self, node: nodes.Node | None, path: str) -> bool | None:
        """Read a boolean: None if it is unset, and false if it is deleted."""
        text = self.literal(node, path)
        return None if node is None else text.lower() == "true" or scalars.OLD_BOOLEANS.get(text, False)

    def inverted(self, node: nodes.Node | None, path: str) -> nodes.Node | None:
        """Give the opposite of a boolean, as when `disabled` becomes `enabled`."""
        if isinstance(node, nodes.Scalar) and node.tag == references.REF:
            return references.extend(node, " | not")
        return node and build_at(not self.flag(node, path), node)

    def pem(self, node: nodes.Node | None, path: str) -> nodes.Node | None:
        """Decode a base64 field into the PEM text that documents take."""
        if node is None or is_delete(node):
            return node
        if isinstance(node, nodes.Scalar) and node.tag == references.REF:
            return references.extend(node, " | pem")
        text = self.literal(node, path)
        try:
            return (
                build_at(literals.binary(text).decode() if text.strip("*") else text, node) if text else None
            )
        except ValueError:
            raise NoHomeError(path, node, "it is not base64 of PEM text") from None

    def refuse(self, section: str, keys: str, hint: str | None = None) -> None:
        """Raise NoHomeError if one of these fields, which no document has, is set. Empty ones are dropped."""
        for key in keys.split():
            node = self.take(f"{section}.{key}")
            if node is not None and not is_delete(node) and node.data():
                raise NoHomeError(f"{section}.{key}", node, "no document has such a field", hint)

    # Writing.

    def document(self, kind: str, name: Name = "", *, controlplane_only: bool = False) -> dict[str, Any]:
        """Give the fields of a new document, and start it if need be."""
        only = self.context.schema.kinds[kind].controlplane_only or controlplane_only
        header = {"apiVersion": "v1alpha1", "kind": kind} | ({"name": name} if name else {})
        return self.documents.setdefault(Key(kind, text_of(name), only and not self.controlplane), header)

    def put(self, kind: str, fields: Mapping[str, object], name: Name = "") -> None:
        """Set fields by dotted path. None sets nothing, and alone makes no document."""
        for path, value in fields.items():
            if value is not None:
                holder = self.document(kind, name)
                *sections, last = path.split(".")
                for section in sections:
                    holder = holder.setdefault(section, {})
                holder[last] = value

    def carry(self, section: str, kind: str, keys: str, name: Name = "") -> None:
        """Move fields unchanged, each to the place in `kind` that the table gives it."""
        for path in (f"{section}.{key}" for key in keys.split()):
            [place] = (each for each in superseded.new_places(path) if each.kind == kind)
            self.put(kind, {place.path: self.take(path)}, name)

    def remove(self, kind: str, name: str, cause: nodes.Node) -> None:
        """Delete a document of a lower layer. A whole config has none."""
        if not self.whole:
            self.removed[kind, name] = cause

    def restart(self, path: str, kind: str, name: str = "") -> None:
        """Turn a directive on a section that becomes one document into a delete of that document."""
        node = self.find(path)
        if isinstance(node, nodes.Map) and directive(node):
            self.remove(kind, name, node)
            del node.entries[directives.KEY]

    def clear(self, node: nodes.Node | None, path: str, *kinds: str) -> None:
        """Turn a directive on a collection whose entries become documents into a delete of each."""
        if node is not None and directive(node):
            for document in self.lower(node, path):
                if document.kind in kinds:
                    self.remove(document.kind, document.name, node)

    def lower(self, node: nodes.Node, path: str) -> Sequence[configs.Document]:
        """List the documents of the layers below this patch. Raises if there is no project to tell."""
        if self.context.below is None:
            raise errors.TalmError(
                f"the `$patch` in `{path}` cannot be migrated alone: what it removes is in other files",
                where=node.where,
                hint="convert the patched config, or delete each document by its kind and name",
            )
        return self.context.below


def _clone(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _clone(value) for key, value in data.items()}
    return list(data) if isinstance(data, list) else data


def _spread(section: nodes.Map, struct: schemas.Type) -> nodes.Map:
    """Repeat a section's directive on each of its fields, since they go to different documents."""
    word = directive(section)
    if not word:
        return section
    given = {} if word == "delete" else section.entries
    entries = {key: mark_replacing(node) for key, node in given.items() if key != directives.KEY}
    absent = {key: build_at(DELETE, section) for key in struct.fields if key not in entries}
    return section.having(entries | absent)


def mark_replacing(node: nodes.Node) -> nodes.Node:
    """Put `$patch: replace` into a collection that has no directive."""
    mark = nodes.build_map({directives.KEY: "replace"}, node.source)
    if node.tag is not None or directive(node):
        return node
    if isinstance(node, nodes.Map):
        return node.having(mark.entries | node.entries)
    return node.having([mark, *node.items]) if isinstance(node, nodes.Seq) else node
