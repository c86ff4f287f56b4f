"""The event stream, as far as `talosctl reboot` and `talosctl upgrade` need it to wait for a node."""

from collections.abc import AsyncIterator
from typing import Any

from ..api import wire
from . import cluster as clusters
from . import machine as machines
from . import refusals

# A stage's position here is its number on the wire.
_STAGES = ("", "booting", "installing", "maintenance", "running", "rebooting", "", "resetting", "upgrading")


async def watch(
    cluster: clusters.Cluster, machine: machines.Machine, request: Any
) -> AsyncIterator[dict[str, Any]]:
    """Stream one event for each change of stage or readiness, until the machine goes down."""
    boots = machine.boots
    last = None if request.tail_events else (cluster.stage(machine), cluster.ready(machine))
    yield {}  # clients wait for this greeting
    while machine.connected and machine.boots == boots:
        now = cluster.stage(machine), cluster.ready(machine)
        if now == last:
            await cluster.next_change()
            continue
        stage, ready = last = now
        event = wire.message("StatusEvent")(stage=_STAGES.index(stage), status={"ready": ready})
        kind = "talos/runtime/machine.MachineStatusEvent"
        yield {"data": {"type_url": kind, "value": event.SerializeToString()}}
    raise refusals.Refusal(refusals.Code.UNAVAILABLE, "the node went down")
