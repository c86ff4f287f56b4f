"""The field tables of one Talos release, as linked types."""

import copy
import functools
import json
import pathlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from .. import errors
from ..yamltree import nodes
from . import contract as contracts

LEGACY = "v1alpha1"
ADD_SCHEMA = "run `talm-py schema add` on its config.schema.json"
TABLES = pathlib.Path(__file__).parent / "tables"


class Type:
    """The type of a field. `kind` is struct, list, map, enum, any, or the name of a scalar type.

    One that is `learned` came from Talos's published schema, and so did its `words`: all the choices of a learned
    type, or those that are new to one of the tables.
    """

    learned = False
    words: tuple[str, ...] = ()

    def __init__(self, kind: str, name: str = "", item: "Type | None" = None, table: Any = None) -> None:
        self.kind, self.name = kind, name
        self.item: Type = item or self
        self._table = table

    @functools.cached_property
    def fields(self) -> dict[str, "Field"]:
        if self.kind != "struct":
            return {}
        return {row["name"]: _field(row, self._table) for row in self._table.raw["structs"][self.name]}

    @functools.cached_property
    def enum(self) -> dict[str, Any]:
        return dict(self._table.raw["enums"][self.name]) if self.kind == "enum" else {}

    def member(self, step: str | int) -> "Type":
        """Return the type under a key or an index; a free-form one for a key that a struct lacks."""
        return self.fields.get(str(step), ANY_FIELD).type if self.kind == "struct" else self.item


class Field(NamedTuple):
    """A field of a struct, with the Go tags and methods that decide how it is decoded, merged and written.

    One that is `waived` may be left out whatever the rules say, as a newer Talos has moved it to a document.
    """

    type: Type
    pointer: bool = False
    omit_empty: bool = False
    deprecated: bool = False
    replaced: bool = False
    custom_merge: str = ""
    custom_decode: str = ""
    zero_if_unset: tuple[str, ...] = ()
    keeps_empty: bool = False  # an empty list is a setting, which differs from none
    waived: bool = False

    @property
    def shorthand(self) -> str:
        """The key that a bare word stands for where the field, or an item of it, is a struct; or ""."""
        form, _, key = self.custom_decode.partition(":")
        return key if form == "shorthand" else ""


class Kind(NamedTuple):
    """A kind of document. `secrets` are the paths that Talos redacts in it."""

    type: Type
    named: bool
    conflicts_with: tuple[str, ...] = ()
    controlplane_only: bool = False
    secrets: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ("v1alpha1",)


class Learned(Protocol):
    """What a project has learned of a release beyond the tables. See the package `learning`."""

    @property
    def contract(self) -> contracts.Contract: ...

    def extend(self, kinds: Mapping[str, Kind], allowed: Collection[str]) -> dict[str, Kind]:
        """Return these kinds with what was learned."""


# A free-form value, and whatever the project lets through unchecked.
ANY = Type("any")
ANY_FIELD = Field(type=ANY)


def _field(row: dict[str, Any], table: "_Table") -> Field:
    return Field(
        type=table.type(row["type"]),
        pointer=row.get("ptr", False),
        omit_empty=row.get("omitempty", False),
        deprecated=row.get("deprecated", False),
        replaced=row.get("merge") == "replace",
        custom_merge=row.get("customMerge", ""),
        custom_decode=row.get("customDecode", ""),
        zero_if_unset=tuple(row.get("zeroIfUnset", ())),
        keeps_empty=row.get("keepsEmpty", False),
    )


class _Table:
    def __init__(self, minor: int) -> None:
        self.raw = json.loads((TABLES / f"v1.{minor}.json").read_bytes())
        self._types: dict[str, Type] = {}
        self.kinds = {
            name: Kind(
                type=self.type(row["type"]),
                named=row.get("named", False),
                conflicts_with=tuple(row.get("conflictsWith", ())),
                controlplane_only=row.get("controlplaneOnly", False),
                secrets=tuple(row.get("secrets", ())),
            )
            for name, row in self.raw["documents"].items()
        }

    def type(self, name: str) -> Type:
        if name not in self._types:
            self._types[name] = self._make(name)
        return self._types[name]

    def _make(self, name: str) -> Type:
        if name.endswith(">"):
            container, _, item = name[:-1].partition("<")
            return Type(container, name, self.type(item))
        if name.startswith("enum:"):
            return Type("enum", name.removeprefix("enum:"), table=self)
        if name == "freeform":
            return Type("map", name, ANY)
        return Type("struct" if "." in name else name, name, table=self)


@functools.cache
def _table(minor: int) -> _Table:
    return _Table(min(minor, contracts.NEWEST_MINOR))


class Schema:
    """The kinds of one release.

    `allowed` names further kinds and paths (`machine.newField`, `OOMConfig.newField`) to let through unchecked.
    Of the releases that a project has `learned`, the last one up to this adds its kinds and fields, with their types.
    """

    def __init__(
        self, contract: contracts.Contract, allowed: Iterable[str] = (), learned: Iterable[Learned] = ()
    ) -> None:
        self.contract = contract
        self.allowed = frozenset(allowed)
        self.learned = sorted(learned, key=lambda each: each.contract)
        self.kinds = _table(contract.minor).kinds
        self.addition = next((each for each in reversed(self.learned) if each.contract <= contract), None)
        if self.addition:
            self.kinds = self.addition.extend(self.kinds, self.allowed)

    def allowing(self, names: Iterable[str]) -> "Schema":
        """Return the same schema, with more let through of what it lacks."""
        wider = copy.copy(self)
        wider.allowed = self.allowed.union(names)
        return wider

    def is_in_tables(self, kind: str) -> bool:
        """Tell whether talm-py itself knows a kind in this release, with its rules."""
        return kind in self.kinds and not self.kinds[kind].type.learned

    def type_at(self, kind: str, path: nodes.Path) -> Type:
        """Return the type at a path of a kind's documents."""
        return functools.reduce(Type.member, path, self.root(kind))

    def find_learned(self, kind: str, path: nodes.Path, node: nodes.Node) -> Iterator[nodes.Path]:
        """Yield the path of the learned kind, fields or words that a node at a path is, is in, or holds."""
        for inner, leaf in nodes.leaves(node, path) if self.addition else ():
            for depth in range(len(inner) + 1):
                found = self.type_at(kind, inner[:depth])
                if found.learned or (isinstance(leaf, nodes.Scalar) and leaf.text in found.words):
                    yield inner[:depth]
                    break

    def root(self, kind: str) -> Type:
        """Return the type of a kind's documents; a free-form one for an unknown kind."""
        return self.kinds[kind].type if kind in self.kinds else ANY

    def has(self, kind: str, keys: Iterable[str] = ()) -> bool:
        """Tell whether the release has a kind, or a path of keys in it."""
        return kind in self.kinds and _has_path(self.kinds[kind].type, tuple(keys))

    def first_release_with(self, kind: str, keys: Iterable[str] = ()) -> contracts.Contract | None:
        """Find the first later release that has a kind, or a path of keys in it."""
        keys = tuple(keys)
        releases = {*map(contracts.Contract, range(contracts.NEWEST_MINOR + 1))}
        releases |= {each.contract for each in self.learned}
        later = (Schema(each, (), self.learned) for each in sorted(releases) if each > self.contract)
        return next((each.contract for each in later if each.has(kind, keys)), None)

    def warn_of_unknown_release(self) -> list[errors.Problem]:
        """Warn of a release that this program has no tables for, and that the project has not learned."""
        if self.contract.known or (self.addition and self.addition.contract == self.contract):
            return []
        message = f"Talos {self.contract} is newer than this talm-py, which checks it as {contracts.NEWEST}"
        return [errors.Problem(message, hint=f"for its new kinds and fields, {ADD_SCHEMA}")]


def make_newest(learned: Collection[Learned], allowed: Iterable[str] = ()) -> Schema:
    """Return the schema of the newest release that is known or learned."""
    return Schema(max([contracts.NEWEST, *(each.contract for each in learned)]), allowed, learned)


def _has_path(current: Type, keys: tuple[str, ...]) -> bool:
    for key in keys:
        while current.kind == "list":
            current = current.item
        if current.kind == "struct" and key not in current.fields:
            return False
        current = current.fields[key].type if current.kind == "struct" else current.item
    return True
