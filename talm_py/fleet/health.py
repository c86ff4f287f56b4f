"""Read how healthy a node is, and compare that with how it was.

A node is only held to how it was, because before the bootstrap, or with no CNI, none is ready.
"""

import asyncio
from dataclasses import dataclass

from ..api import client

_STATUS = ("MachineStatuses.runtime.talos.dev", "runtime", "machine")
_VITAL = ("apid", "containerd", "cri", "etcd", "kubelet", "machined", "trustd")


@dataclass(frozen=True, kw_only=True)
class Health:
    """A node's stage and vital services. `failing` holds those that have started and are not healthy."""

    stage: str
    ready: bool
    healthy: frozenset[str]
    failing: frozenset[str]
    has_etcd: bool
    awaits_etcd: bool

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
        return self.services_lost(before) or ("it is not ready" if before.ready and not self.ready else "")


async def read(node: client.Node) -> Health:
    """Ask a configured node for its status and services."""
    status, services = await asyncio.gather(node.get(*_STATUS), node.services())
    spec = status.spec if status and isinstance(status.spec, dict) else {}
    vital = [service for service in services if service.id in _VITAL]
    etcd = next((service for service in vital if service.id == "etcd"), None)
    has_etcd = etcd is not None and (etcd.state == "Running" or etcd.healthy is True)
    return Health(
        stage=str(spec.get("stage") or "unknown"),
        ready=bool((spec.get("status") or {}).get("ready")),
        healthy=frozenset(service.id for service in vital if service.healthy),
        failing=frozenset(
            service.id
            for service in vital
            if service.state == "Failed" or (service.healthy is False and service.state == "Running")
        ),
        has_etcd=has_etcd,
        awaits_etcd=etcd is not None and not has_etcd,
    )
