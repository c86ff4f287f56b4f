"""A request as its handler sees it."""

from collections.abc import Collection
from typing import Any, NamedTuple

from . import cluster as clusters
from . import machine as machines
from . import refusals

# The fields of a reply.
Fields = dict[str, Any]


class Call(NamedTuple):
    """One request to one machine, with the caller's roles."""

    cluster: clusters.Cluster
    machine: machines.Machine
    request: Any
    roles: Collection[str]

    def require_control_plane(self, what: str) -> None:
        """Refuse the call on a worker."""
        if not self.machine.is_controlplane:
            text = f"{what} is only available on control plane nodes"
            raise refusals.Refusal(refusals.Code.UNIMPLEMENTED, text)
