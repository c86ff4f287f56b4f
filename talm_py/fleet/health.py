"""Read how healthy a node is, and compare that with how it was.

A node is only held to how it was, because before the bootstrap, or with no CNI, none is ready.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..api import client, wire
from . import pods as static_pods

# Talos checks its readiness only in these stages, and calls itself ready in all others.
CHECKED_STAGES = ("booting", "running")
GOING_DOWN = ("rebooting", "upgrading", "resetting", "shutting down")
_VITAL = ("apid", "containerd", "cri", "etcd", "kubelet", "machined", "trustd")


@dataclass(frozen=True, kw_only=True)
class Health:
    """A node's stage, vital services and control plane pods.

    `failing` holds the services and pods that have started and are not healthy. etcd can have data without running.
    """

    stage: str
    ready: bool
    healthy: frozenset[str]
    failing: frozenset[str]
    etcd_runs: bool
    awaits_etcd: bool
    pods: Mapping[str, static_pods.Pod] = field(repr=False)

    @property
    def up(self) -> bool:
        """Whether the boot is over. A control plane stays at `booting` until there is an etcd to join."""
        return self.stage == "running" or (self.stage == "booting" and self.awaits_etcd)

    @property
    def complaint(self) -> str:
        """What is wrong with the node; empty if nothing is."""
        if self.failing:
            return f"not healthy: {', '.join(sorted(self.failing))}"
        return "" if self.up else f"its stage is `{self.stage}`"

    def services_lost(self, before: "Health") -> str:
        """Name the services that were healthy `before` and are not now; empty if there are none."""
        lost = sorted(before.healthy - self.healthy)
        return f"not healthy: {', '.join(lost)}" if lost else ""

    def worse_than(self, before: "Health") -> str:
        """Say how the node is worse than `before`; empty if it is not."""
        if not self.up and self.stage != before.stage:
            return f"its stage is `{self.stage}`"
        lost = self.services_lost(before) or static_pods.compare(self.pods, before.pods)
        return lost or ("it is not ready" if before.ready and not self.ready else "")


async def read(node: client.Node) -> Health:
    """Ask a configured node for its status, services and pods."""
    status, services = await asyncio.gather(node.get(*wire.MACHINE_STATUS), node.services())
    spec = status.spec if status and isinstance(status.spec, dict) else {}
    vital = [service for service in services if service.id in _VITAL]
    etcd = next((service for service in vital if service.id == "etcd"), None)
    etcd_runs = etcd is not None and (etcd.state == "Running" or etcd.healthy is True)
    pods = await static_pods.read(node) if etcd_runs else {}
    stage = str(spec.get("stage") or "unknown")
    failing = [
        service.id
        for service in vital
        if service.state == "Failed" or (service.healthy is False and service.state == "Running")
    ]
    return Health(
        stage=stage,
        ready=stage in CHECKED_STAGES and bool((spec.get("status") or {}).get("ready")),
        healthy=frozenset(service.id for service in vital if service.healthy),
        failing=frozenset([*failing, *(name for name, pod in pods.items() if pod.ready is False)]),
        etcd_runs=etcd_runs,
        awaits_etcd=etcd is not None and not etcd_runs,
        pods=pods,
    )
