"""What the deletion of a namespace or a CRD would take with it."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from ...compose import objects
from ...kube import applying, model

if TYPE_CHECKING:
    from ...kube import client

_KUBERNETES_OWN = ("default", "kube-system", "kube-public", "kube-node-lease")
_IN_EVERY_NAMESPACE = (("", "ServiceAccount", "default"), ("", "ConfigMap", "kube-root-ca.crt"))
_EVENTS = (("", "Event"), ("events.k8s.io", "Event"))
_NAMED = 3


async def find_reason_to_keep(
    api: "client.Client",
    identity: objects.Identity,
    live: model.Object,
    *,
    pruned: Collection[objects.Identity],
    wanted: Collection[objects.Identity],
) -> str:
    """Say why an object must not be deleted along with the `pruned` ones; nothing if it may be."""
    if identity[:2] not in (applying.NAMESPACE, applying.CRD):
        return ""
    is_namespace = identity[:2] == applying.NAMESPACE
    if is_namespace and identity.name in _KUBERNETES_OWN:
        return "it is one of Kubernetes's own"
    try:
        if is_namespace:
            held = await _list_namespace(api, identity.name)
            coming = [each for each in wanted if each.namespace == identity.name]
        else:
            held = await _list_instances(api, applying.defined_by(live))
            coming = [each for each in wanted if each[:2] == applying.defined_by(live)]
    except model.KubeError as error:
        return f"what it holds cannot be told: {error}"
    others = sorted({*coming, *_find_others(held, pruned)})
    more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
    return f"deleting it would delete {', '.join(map(str, others[:_NAMED]))}{more}" if others else ""


async def _list_namespace(api: "client.Client", name: str) -> dict[objects.Identity, model.Object]:
    kinds: dict[tuple[str, str], model.Kind] = {}
    for version in await api.list_versions():
        for kind in await api.list_kinds(version, verbs=("list", "delete")):
            kinds.setdefault((version.rpartition("/")[0], kind.name), kind)
    held: dict[objects.Identity, model.Object] = {}
    for its_type, kind in kinds.items():
        if kind.namespaced and its_type not in _EVENTS:
            held |= await _list(api, kind, name)
    return held


async def _list_instances(
    api: "client.Client", its_type: tuple[str, str]
) -> dict[objects.Identity, model.Object]:
    kind = await applying.Kinds(api).find_any(*its_type)
    if kind is None:
        raise model.KubeError("no version of it is served")
    return await _list(api, kind, None)


async def _list(
    api: "client.Client", kind: model.Kind, namespace: str | None
) -> dict[objects.Identity, model.Object]:
    header = {"apiVersion": kind.api_version, "kind": kind.name}
    return {objects.Identity.of(each | header): each for each in await api.list_objects(kind, namespace)}


def _find_others(
    held: dict[objects.Identity, model.Object], pruned: Collection[objects.Identity]
) -> list[objects.Identity]:
    """List the objects that are neither pruned, nor going anyway, nor made by Kubernetes for one that is."""
    going = {*pruned, *(each._replace(kind="Endpoints") for each in pruned if each[:2] == ("", "Service"))}
    going |= {
        identity
        for identity, live in held.items()
        if live["metadata"].get("deletionTimestamp")
        or (identity.group, identity.kind, identity.name) in _IN_EVERY_NAMESPACE
    }

    def follows(identity: objects.Identity) -> bool:
        owners = [
            objects.Identity(*applying.type_of(each), identity.namespace, each["name"])
            for each in held[identity]["metadata"].get("ownerReferences") or ()
        ]
        return bool(owners) and all(each in going or each._replace(namespace="") in going for each in owners)

    while found := [each for each in held if each not in going and follows(each)]:
        going.update(found)
    return [each for each in held if each not in going]
