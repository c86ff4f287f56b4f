"""Read a control plane's static pods, and tell whether they run its present config.

Talos shows the pod that it asks the kubelet for, with the config's version in an annotation. It shows the pod's status
apart, with no annotation, and polls that only every 15 s. So after a change the status is the old pod's for a while,
and the way to tell is that it still names the old container.
"""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..api import client
from ..machine import facts
from . import live

_WANTED = facts.Kind("StaticPods.kubernetes.talos.dev", "k8s")
_STATUSES = facts.Kind("StaticPodStatuses.kubernetes.talos.dev", "k8s")
_NAMES = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")


class Pod(NamedTuple):
    """One pod: what Talos asks for, and what was last seen of it. `ready` is None if nothing was."""

    wanted: Any
    ready: bool | None = None
    containers: frozenset[str] = frozenset()  # the present one and, after a restart, the one before
    reason: str = ""


async def read(node: client.Node) -> dict[str, Pod]:
    """Return the control plane's pods by name. There are none while its etcd is not healthy."""
    wanted, statuses = await asyncio.gather(
        *(live.list_if_known(node, kind) for kind in (_WANTED, _STATUSES))
    )
    found = {pod.id: Pod(pod.spec) for pod in wanted if pod.id in _NAMES}
    for status in statuses:
        containers = status.spec.get("containerStatuses") if isinstance(status.spec, dict) else None
        for container in containers or ():
            name = container.get("name")
            if name in found and status.id.startswith(f"kube-system/{name}-"):
                earlier = (container.get("lastState") or {}).get("terminated") or {}
                waiting = (container.get("state") or {}).get("waiting") or {}
                ids = frozenset(filter(None, (container.get("containerID"), earlier.get("containerID"))))
                found[name] = Pod(
                    found[name].wanted, bool(container.get("ready")), ids, waiting.get("reason", "")
                )
    return found


def list_replaced(now: Mapping[str, Pod], before: Mapping[str, Pod]) -> list[str]:
    """List the pods that were ready `before`, and that Talos now asks for in another form."""
    return [
        name for name, old in before.items() if old.ready and name in now and now[name].wanted != old.wanted
    ]


def compare(now: Mapping[str, Pod], before: Mapping[str, Pod]) -> str:
    """Say which pod that was ready `before` does not run the present config; empty if all do.

    A pod that the config has switched off is not missed.
    """
    held = [name for name, old in before.items() if old.ready]
    if held and not now:
        return "its static pods have not started"
    replaced = list_replaced(now, before)
    for name in filter(now.__contains__, held):
        pod = now[name]
        if name in replaced and pod.containers & before[name].containers:
            return f"{name} does not run the new config yet"
        if not pod.ready:
            return f"{name} is not ready" + (f": {pod.reason}" if pod.reason else "")
    return ""
