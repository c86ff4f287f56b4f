"""Find a retiring node's Node in Kubernetes. One of the same name on another machine is not taken for it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ... import errors
from ...fleet import membership
from ...kube import model

if TYPE_CHECKING:
    from ...kube import client


async def find(api: "client.Client", node: membership.Identity, others: Sequence[membership.Identity]) -> str:
    """Return the name of the node's Node, or "" if Kubernetes has none. Raises rather than guess."""
    found = []
    for each in await api.list_objects(model.NODE):
        name, status = str(each["metadata"]["name"]), each.get("status") or {}
        uuid = str((status.get("nodeInfo") or {}).get("systemUUID") or "").lower()
        is_there = bool(
            node.hosts.intersection(item.get("address") for item in status.get("addresses") or ())
        )
        is_machine = bool(uuid) and uuid == node.uuid
        if membership.shorten(name) != node.hostname:
            found += [name] if is_there and is_machine else []  # under a name that it was leased
            continue
        is_shared = any(other.hostname == node.hostname for other in others)
        if is_there or is_machine or not (is_shared or (uuid and node.uuid)):
            found.append(name)
        elif not is_shared:
            hint = "another machine has taken that name; if it is the same one, delete the Node with kubectl"
            raise errors.TalmError(
                f"the Kubernetes Node {name} has neither its address nor its UUID", hint=hint
            )
    if len(found) > 1:
        hint = "delete those that are left over with kubectl, and run this again"
        raise errors.TalmError(f"several Kubernetes Nodes fit it: {', '.join(found)}", hint=hint)
    return next(iter(found), "")
