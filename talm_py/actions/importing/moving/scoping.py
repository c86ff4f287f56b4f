"""Give each piece the widest folder under `patches/` that reaches just its nodes, and a weight for its order."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ....project import scopes
from ....yamltree import writer
from .. import sources
from . import plan

_LIGHTEST, _HEAVIEST = 100, 900
CORRECTION_WEIGHT = _HEAVIEST


@dataclass
class Group:
    """One patch file: a piece, and the nodes that have it."""

    piece: plan.Piece
    members: list[plan.Node] = field(default_factory=list)
    folder: str = ""
    weight: int = CORRECTION_WEIGHT

    @property
    def stem(self) -> str:
        return f"patches/{self.folder}/{self.weight}-{self.piece.name}"

    @property
    def set_name(self) -> str:
        """The set that its nodes have to be in, unless their role is enough."""
        scope, _, name = self.folder.partition("/")
        return name if scope == "sets" and name not in scopes.ROLES else ""


def gather(pieces: Sequence[tuple[plan.Node, Sequence[plan.Piece]]]) -> list[Group]:
    """Join the pieces that nodes share, in an order that follows each node's as far as one order can."""
    groups: dict[object, Group] = {}
    order: list[object] = []
    for node, listed in pieces:
        position = 0
        for piece in listed:
            content = piece.obstacle or piece.text or writer.dump(piece.roots)
            key = (piece.name, content, node.name if piece.particular else "")
            if key not in groups:
                groups[key] = Group(piece)
                order.insert(position, key)
            group, position = groups[key], max(position, order.index(key) + 1)
            group.members += [] if node in group.members else [node]
            if not piece.plain:
                group.piece = dataclasses.replace(group.piece, plain="")
    return [groups[key] for key in order]


def place(groups: Sequence[Group], everyone: Sequence[plan.Node]) -> None:
    """Choose each group's folder and weight."""
    sets: dict[tuple[str, ...], str] = {}
    # The user's own patches come last, and have the more telling names.
    for group in reversed(groups):
        group.folder = choose_folder(group, everyone)
        if not group.folder:
            names = tuple(node.name for node in group.members)
            wanted = _name_set(group, everyone)
            name = sets.setdefault(names, sources.pick_unused_name(wanted, {*scopes.ROLES, *sets.values()}))
            group.folder = f"sets/{name}"
    for ordered in _by_scope(groups):
        step = max(min(10, (_HEAVIEST - _LIGHTEST - 1) // len(ordered)), 1)
        for number, group in enumerate(ordered, 1):
            group.weight = min(_LIGHTEST + number * step, _HEAVIEST - 1)


def _name_set(group: Group, everyone: Sequence[plan.Node]) -> str:
    """Name a set as its nodes are, such as `gpu` for gpu-1 and gpu-2, if no other node is; else after its patch."""
    family = _strip_number(group.members[0])
    is_telling = family and [node for node in everyone if _strip_number(node) == family] == group.members
    return family if is_telling else sources.slug(group.piece.name) or "shared"


def _strip_number(node: plan.Node) -> str:
    return node.name.rstrip("-0123456789")


def choose_folder(group: Group, everyone: Sequence[plan.Node]) -> str:
    """Name the cluster's, a role's or a node's folder, if one reaches just the group's nodes.

    Those of the cluster and the roles also reach nodes that come later, so one node's own piece never goes there.
    """
    members, home = group.members, group.piece.home
    roles = {node.role for node in members}
    if len(members) == len(everyone) and (home is plan.Home.CLUSTER or len(roles) > 1):
        return "cluster"
    is_whole_role = len(roles) == 1 and len(members) == sum(node.role in roles for node in everyone)
    if is_whole_role and (home is not plan.Home.NODE or len(members) > 1):
        return f"sets/{members[0].role}"
    return f"nodes/{members[0].name}" if len(members) == 1 else ""


def _by_scope(groups: Sequence[Group]) -> Iterator[list[Group]]:
    """All sets are one scope, so their weights are counted together."""
    found: dict[str, list[Group]] = {}
    for group in groups:
        found.setdefault("sets" if group.folder.startswith("sets/") else group.folder, []).append(group)
    yield from found.values()
