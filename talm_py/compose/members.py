"""The project's nodes: those of the inventory, and the files under nodes/. Templates see them as `Cluster`."""

import functools
import pathlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .. import errors
from ..project import inventory, layout, nodefile, scopes
from ..yamltree import nodes


@dataclass(frozen=True, kw_only=True)
class Member:
    """One of `Cluster.nodes`. `address` is a host, with no port or prefix length."""

    name: str
    role: str
    sets: list[str]
    address: str


class Cluster:
    """`Cluster`, as templates see it. The nodes are read only if a template asks for them."""

    def __init__(self, list_files: Callable[[], Sequence[nodefile.NodeFile]]) -> None:
        self._list_files = list_files

    @functools.cached_property
    def nodes(self) -> list[Member]:
        """Every node, in name order."""
        return sorted(map(_member, self._list_files()), key=lambda member: member.name)


def _member(file: nodefile.NodeFile) -> Member:
    from ..api import target

    assert file.modeline is not None
    hosts = (target.parse_address(each).host for each in file.modeline.nodes)
    return Member(
        name=file.name, role=find_role(file), sets=list(file.modeline.sets), address=next(hosts, "")
    )


def find_role(file: nodefile.NodeFile) -> str:
    """Tell a node's role by its template. One of another name does not tell it, but the file that it rendered does."""
    stems = [pathlib.PurePosixPath(each).stem for each in (file.modeline.templates if file.modeline else ())]
    if known := [stem for stem in stems if stem in scopes.ROLES]:
        return known[0]
    roots = (root for root in file.body_documents() if isinstance(root, nodes.Map))
    written = next(filter(None, (root.text("machine", "type") for root in roots)), "")
    return "controlplane" if written == "init" else written or next(iter(stems), "")


def list_unwritten(project: layout.Project, entries: inventory.Inventory) -> list[pathlib.Path]:
    """List the files that the inventory's nodes will have, and do not have yet."""
    written = {path.stem for path in project.node_files()} if entries else ()
    return [project.root / "nodes" / f"{name}.yaml" for name in entries if name not in written]


def warn_of_left(file: nodefile.NodeFile) -> errors.Problem:
    """Make the warning for a file whose node the inventory no longer lists."""
    hint = "list it again, or delete the file once the machine is retired; "
    hint += f"`talm-py template -f {file.file} -I --rediscover` keeps it as a node outside the inventory"
    return errors.Problem(f"{file.name} has left {inventory.NAME}; its file stays as it is", file.where, hint)
