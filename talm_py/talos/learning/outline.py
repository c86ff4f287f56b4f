"""An outline gives kinds and fields by example: YAML in the shape of a document, with types in place of values.

    TunnelConfig:
      apiVersion: one of v1alpha1
      name: string
      routes:
        - gateway: ip
      labels:
        "*": string

A kind with no `apiVersion` is one that the tables have, and lists only what they lack. There, `deprecated` marks a
section of v1alpha1 that the release no longer asks for.
"""

import copy
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from ... import errors
from ...yamltree import nodes, reader, writer
from .. import contract as contracts
from .. import decode
from .. import schema as schemas

Shape: TypeAlias = "str | list[Shape] | dict[str, Shape]"
Kinds = dict[str, dict[str, Shape]]

ANY_KEY = "*"
ANY, FREEFORM, TEXTS = "any", "mapping", "string or list"
# The tables' name for each type of an outline.
_TYPES = {
    **{name: name for name in (ANY, "string", "bool", "number", "duration", "ip", "prefix", "url")},
    TEXTS: "argvalue",
}
DEPRECATED = "deprecated"
_CHOICE, _OR = "one of ", " | "
_ADD_AGAIN = "run `talm-py schema add` again, or restore the file from git"


def spell_choice(words: Collection[str]) -> str:
    """Write the type of a field that takes one of these words."""
    return _CHOICE + _OR.join(words)


def read_choice(shape: Shape) -> tuple[str, ...]:
    """Give the words of a choice, or none for any other shape."""
    is_choice = isinstance(shape, str) and shape.startswith(_CHOICE)
    return tuple(str(shape).removeprefix(_CHOICE).split(_OR)) if is_choice else ()


def list_members(shape: Shape, of: schemas.Type) -> Iterator[tuple[str, Shape, schemas.Type | None]]:
    """Pair each part of a shape with the tables' type for it, which is None for a field that they lack.

    A list's item has the key "". Where the two disagree on what kind of thing it is, there are no parts.
    """
    if isinstance(shape, list) and of.kind == "list":
        yield "", shape[0], of.item
    elif isinstance(shape, dict) and of.kind == "map" and ANY_KEY in shape:
        yield ANY_KEY, shape[ANY_KEY], of.item
    elif isinstance(shape, dict) and of.kind == "struct" and ANY_KEY not in shape:
        for key, inner in shape.items():
            yield key, inner, of.fields[key].type if key in of.fields else None


class Outline(NamedTuple):
    """What one release has. It is a `schemas.Learned`."""

    contract: contracts.Contract
    kinds: Kinds

    def dump(self) -> str:
        """Write the outline as a project stores it."""
        heading = (
            f"# What Talos {self.contract} has beyond talm-py's tables. Written by `talm-py schema add`.\n"
        )
        return heading + (writer.dump_data(self.kinds) if self.kinds else "")

    def extend(self, kinds: Mapping[str, schemas.Kind], allowed: Collection[str]) -> dict[str, schemas.Kind]:
        """Lay the outline under a release's kinds: what they have stays. What is `allowed` gets no type."""
        extended = dict(kinds)
        for name, shape in self.kinds.items():
            builder = _Builder(name, allowed)
            if name in kinds:
                extended[name] = kinds[name]._replace(type=builder.extend(kinds[name].type, shape, ()))
            elif (versions := read_choice(shape.get("apiVersion", ANY))) and name not in allowed:
                header: dict[str, Shape] = {"apiVersion": "string", "kind": "string"}
                root = builder.make(header | shape | header, ())
                extended[name] = schemas.Kind(root, named="name" in shape, api_versions=versions)
        return extended


class _Builder(NamedTuple):
    """Makes the types of one kind. Each belongs to one path, and is named after it."""

    kind: str
    allowed: Collection[str]

    def extend(self, known: schemas.Type, shape: Shape, keys: tuple[str, ...]) -> schemas.Type:
        if shape == TEXTS and known.kind == "string":
            return schemas.Type("argvalue", "argvalue")
        # The tables' types are shared by every project in the process.
        extended = copy.copy(known)
        extended.name, extended.fields = f"{known.name}@{self._name(keys)}", dict(known.fields)
        extended.words = read_choice(shape)
        if known.kind == "enum":
            extended.enum = known.enum | {
                "values": [*dict.fromkeys([*known.enum["values"], *extended.words])]
            }
        for key, inner, of in list_members(shape, known):
            if inner == DEPRECATED:
                # Tables that know of it come with rules that do.
                if key in known.fields and not known.fields[key].deprecated:
                    extended.fields[key] = known.fields[key]._replace(deprecated=True, waived=True)
            elif of is None:
                extended.fields[key] = self._make_field(inner, (*keys, key))
            elif known.kind == "struct":
                extended.fields[key] = known.fields[key]._replace(type=self.extend(of, inner, (*keys, key)))
            else:
                extended.item = self.extend(of, inner, (*keys, key) if key else keys)
        return extended

    def make(self, shape: Shape, keys: tuple[str, ...]) -> schemas.Type:
        name = self._name(keys)
        if isinstance(shape, list):
            made = schemas.Type("list", name, self.make(shape[0], keys))
        elif shape == FREEFORM:
            made = schemas.Type("map", name, schemas.ANY)
        elif words := read_choice(shape):
            # Talos's schema also calls a list of such words a choice, and leaves words out.
            made = schemas.Type("argvalue", name)
            made.words = words
        elif isinstance(shape, str):
            made = schemas.Type(_TYPES.get(shape, ANY), _TYPES.get(shape, ANY))
        elif ANY_KEY in shape:
            made = schemas.Type("map", name, self.make(shape[ANY_KEY], (*keys, ANY_KEY)))
        else:
            made = schemas.Type("struct", name)
            made.fields = {key: self._make_field(inner, (*keys, key)) for key, inner in shape.items()}
        made.learned = True
        return made

    def _make_field(self, shape: Shape, keys: tuple[str, ...]) -> schemas.Field:
        """No schema says whether a zero means "unset". As a pointer, one that is written is merged and sent."""
        is_allowed = decode.label(self.kind, keys) in self.allowed
        return schemas.Field(self.make(ANY if is_allowed else shape, keys), pointer=True)

    def _name(self, keys: tuple[str, ...]) -> str:
        return ".".join(["learned", self.kind, *keys])


def parse(text: str, file: str, contract: contracts.Contract) -> Outline:
    """Read a stored outline."""
    kinds = {}
    for name, node in reader.load_map(text, file).entries.items():
        if not isinstance(node, nodes.Map):
            raise errors.TalmError(f"`{name}` must list its fields", where=node.where, hint=_ADD_AGAIN)
        kinds[name] = {key: _parse_shape(child) for key, child in node.entries.items()}
    return Outline(contract, kinds)


def _parse_shape(node: nodes.Node) -> Shape:
    if isinstance(node, nodes.Map):
        return {key: _parse_shape(child) for key, child in node.entries.items()}
    if isinstance(node, nodes.Seq) and len(node.items) == 1:
        return [_parse_shape(node.items[0])]
    if isinstance(node, nodes.Scalar) and (
        node.text in (*_TYPES, FREEFORM, DEPRECATED) or read_choice(node.text)
    ):
        return node.text
    raise errors.TalmError("this is not the type of a field", where=node.where, hint=_ADD_AGAIN)
