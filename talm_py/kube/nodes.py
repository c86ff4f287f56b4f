"""Cordon a Node, evict its pods, and lift the cordon.

Our cordon is marked on the Node itself, so that any later run can tell it from somebody else's.
"""

from typing import TYPE_CHECKING

from . import model

if TYPE_CHECKING:
    from . import client

MARK = "talm-py/cordoned"
_WAS_READY, _WAS_NOT_READY = "was-ready", "was-not-ready"
_MIRROR = "kubernetes.io/config.mirror"
_CONFLICT, _TOO_MANY = 409, 429
_TRIES = 5


def is_ready(node: model.Object) -> bool:
    """Tell whether a Node's Ready condition holds."""
    conditions = node.get("status", {}).get("conditions") or ()
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def boot_id(node: model.Object) -> str:
    """Return the boot that the kubelet last reported from."""
    return str(node.get("status", {}).get("nodeInfo", {}).get("bootID") or "")


def is_cordoned(node: model.Object) -> bool:
    """Tell whether anybody has cordoned a Node."""
    return bool(node.get("spec", {}).get("unschedulable"))


def has_our_cordon(node: model.Object) -> bool:
    """Tell whether we cordoned a Node. The mark outlasts `kubectl uncordon`, so the field's manager counts too."""
    managers = {
        entry["manager"]
        for entry in node["metadata"].get("managedFields") or ()
        if "f:unschedulable" in entry.get("fieldsV1", {}).get("f:spec", {})
    }
    return bool(is_cordoned(node) and _mark_of(node)) and managers <= {model.FIELD_MANAGER}


def was_ready(node: model.Object) -> bool:
    """Tell whether a Node is Ready, or was when we cordoned it."""
    return is_ready(node) or (has_our_cordon(node) and _mark_of(node) == _WAS_READY)


async def set_cordon(api: "client.Client", name: str, *, cordoned: bool) -> bool:
    """Cordon a Node or lift our cordon, and return whether that changed it. Somebody else's cordon stays."""
    for tries_left in reversed(range(_TRIES)):
        node = await api.get(model.NODE, name)
        if node is None or (is_cordoned(node) if cordoned else not has_our_cordon(node)):
            break
        mark = (_WAS_READY if is_ready(node) else _WAS_NOT_READY) if cordoned else None
        metadata = {"resourceVersion": node["metadata"]["resourceVersion"], "annotations": {MARK: mark}}
        try:
            await api.patch(
                model.NODE, name, {"metadata": metadata, "spec": {"unschedulable": cordoned or None}}
            )
            return True
        except model.StatusError as error:
            if error.code != _CONFLICT or not tries_left:
                raise
    return False


async def list_workloads(api: "client.Client", name: str) -> list[model.Object]:
    """List the pods that a drain moves. Those of DaemonSets and static pods belong to the node, and stay."""
    return [
        pod
        for pod in await api.list_objects(model.POD, fields={"spec.nodeName": name})
        if _controller_of(pod) != "DaemonSet" and _MIRROR not in (pod["metadata"].get("annotations") or {})
    ]


def is_unmanaged(pod: model.Object) -> bool:
    """Tell whether a pod still has work to do, and nothing would start it again after an eviction."""
    return not _controller_of(pod) and pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")


def name_pod(pod: model.Object) -> str:
    """Return NAMESPACE/NAME."""
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


async def evict(api: "client.Client", pod: model.Object) -> str:
    """Ask for a pod's eviction, and return why that must wait; empty if the pod is on its way out."""
    metadata = pod["metadata"]
    if metadata.get("deletionTimestamp"):
        return ""
    try:
        await api.evict(metadata["name"], metadata["namespace"])
    except model.StatusError as error:
        # A namespace that is being deleted takes no eviction, and removes its pods itself.
        if error.code not in (_CONFLICT, _TOO_MANY) and "is being terminated" not in error.reason:
            raise
        return "; ".join(error.causes) or error.reason
    return ""


def _mark_of(node: model.Object) -> str:
    return str((node["metadata"].get("annotations") or {}).get(MARK) or "")


def _controller_of(pod: model.Object) -> str:
    owners = pod["metadata"].get("ownerReferences") or ()
    return next((str(each["kind"]) for each in owners if each.get("controller")), "")
