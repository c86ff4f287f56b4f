"""What happens to one Kubernetes object, in a form that may be shown: with every secret masked."""

import collections
import enum
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ... import errors
from ...compose import listing, objects
from ...secrets import redaction
from ...talos import diff
from ...yamltree import nodes

_SERVERS_OWN = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp")
# kubectl keeps a copy of the whole object there, a Secret's data included.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Action(enum.Enum):
    """What a sync does to an object. The values are what JSON output shows."""

    CREATE = "create"
    UPDATE = "update"
    ADOPT = "adopt"
    RELEASE = "release"
    PRUNE = "prune"


class Change(NamedTuple):
    """One object's change. `fields` are already masked, and `where` is None once it has left the project."""

    action: Action
    identity: objects.Identity
    where: errors.Location | None = None
    fields: tuple[listing.Entry, ...] = ()
    reason: str = ""

    @property
    def heading(self) -> str:
        place, reason = f" ({self.where})" if self.where else "", f": {self.reason}" if self.reason else ""
        return f"{self.action.value} {self.identity}{place}{reason}"

    @property
    def lines(self) -> list[str]:
        """The heading, and the fields that change."""
        blocks = ([*([f"@ {e.path}"] if e.path else []), *listing.format_block(e)] for e in self.fields)
        return [self.heading, *(line for block in blocks for line in block)]


def release(identity: objects.Identity) -> Change:
    """Describe an object that went from a `full` entry to a plain one."""
    return Change(Action.RELEASE, identity, reason="it stays, and is Talos's from now on")


def summarise(changes: Iterable[Change]) -> str:
    """Count changes, as in `2 to create, 1 to prune`."""
    counts = collections.Counter(change.action for change in changes)
    return ", ".join(f"{counts[action]} to {action.value}" for action in Action if counts[action])


def compare(
    old: dict[str, Any] | None, new: dict[str, Any], redactor: redaction.Redactor
) -> tuple[listing.Entry, ...]:
    """List the fields that differ between two versions of an object. With no `old`, list it whole.

    The old one may hold secrets that the project no longer has, so what is only there is masked.
    """
    identity, source = objects.Identity.of(new), nodes.Source("")
    show = _hide if identity[:2] == ("", "Secret") else lambda _, side: side
    before = nodes.build(_comparable(old), source) if old else None
    found = [
        diff.Change(identity.kind, identity.name, path, show(path, one), show(path, other))
        for path, one, other in _differences((), before, nodes.build(_comparable(new), source))
    ]
    return tuple(listing.list_changes(found, redactor, from_node=True))


def _comparable(body: dict[str, Any]) -> dict[str, Any]:
    metadata = {key: value for key, value in body["metadata"].items() if key not in _SERVERS_OWN}
    annotations = {k: v for k, v in (metadata.pop("annotations", None) or {}).items() if k != _LAST_APPLIED}
    metadata |= {"annotations": annotations} if annotations else {}
    return {key: value for key, value in body.items() if key != "status"} | {"metadata": metadata}


_Difference = tuple[nodes.Path, nodes.Node | None, nodes.Node | None]


def _differences(path: nodes.Path, old: nodes.Node | None, new: nodes.Node | None) -> Iterator[_Difference]:
    """A list is one value, as what is secret in an item can depend on the item's `name`."""
    if diff.same(old, new):
        return
    if isinstance(old, nodes.Map) and isinstance(new, nodes.Map):
        for key in new.entries | old.entries:
            yield from _differences((*path, key), old.entries.get(key), new.entries.get(key))
    else:
        yield path, old, new


def _hide(path: nodes.Path, node: nodes.Node | None) -> nodes.Node | None:
    """Mask the part of a Secret's data that lies at or below a path."""
    if not path and isinstance(node, nodes.Map):
        return node.having({key: _hide((key,), child) or child for key, child in node.entries.items()})
    if node is None or path[0] != "data":
        return node
    return nodes.map_scalars(node, lambda each: nodes.string(redaction.MASK, each))
