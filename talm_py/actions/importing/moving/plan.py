"""A cluster as another tool describes it. Any text here may hold `marks` in place of secrets."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .... import errors
from ....talos import bundle as bundles
from ....yamltree import nodes


class Home(enum.Enum):
    """For whom the tool's files state a piece."""

    CLUSTER = enum.auto()
    ROLE = enum.auto()
    NODE = enum.auto()


@dataclass(frozen=True, kw_only=True)
class Alternative:
    """Values and inventory keys that may say what a piece says, with `rest` as the patch that is left.

    A general rest also suits nodes that come later.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    keys: Mapping[str, Any] = field(default_factory=dict)
    rest: Sequence[nodes.Node] = ()
    rest_is_general: bool = False


@dataclass(frozen=True, kw_only=True)
class Piece:
    """One patch of a node: a file, an inline patch, or a setting of the tool. `roots` are its documents.

    `text` is the user's own spelling, or Jinja if it `is_template`; `plain` is then a more readable
    template, if that gives this node the same. A `particular` piece is about one machine's
    hardware, and is never shared. With an `obstacle`, it could not be converted.
    """

    name: str
    home: Home
    where: errors.Location
    roots: Sequence[nodes.Node] = ()
    text: str = ""
    is_template: bool = False
    plain: str = ""
    particular: bool = False
    alternative: Alternative | None = None
    obstacle: errors.Problem | None = None


@dataclass(kw_only=True, eq=False)
class Node:
    """A node. `values` and `keys` go to its inventory entry. `generated` is the file that the tool writes for it."""

    name: str
    host: str
    role: str
    address: str
    where: errors.Location
    pieces: list[Piece] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    keys: dict[str, Any] = field(default_factory=dict)
    generated: str = ""


@dataclass(kw_only=True)
class Cluster:
    """The whole description. `secrets` is None if the folder has none; `secrets_hint` then says how to get them."""

    tool: str
    name: str
    endpoint: str
    talos_version: str
    kubernetes_version: str
    secrets: bundles.Bundle | None
    secrets_hint: str
    nodes: list[Node] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
