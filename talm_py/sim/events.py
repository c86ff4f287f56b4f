"""The Events call: a stream of what a machine publishes."""

from collections.abc import AsyncIterator
from typing import Any

from . import cluster as clusters
from . import faults, refusals
from . import machine as machines


async def watch(
    cluster: clusters.Cluster, machine: machines.Machine, request: Any
) -> AsyncIterator[dict[str, Any]]:
    """Stream a machine's events until its API stops, after as many past ones as the request asks for."""
    log, tail = machine.events, request.tail_events
    position = 0 if tail < 0 else max(len(log.events) - tail, 0)
    yield {}  # clients wait for this greeting
    while not machine.has(faults.Fault.DOWN):
        if machine.has(faults.Fault.QUIET):
            await cluster.next_change()
        elif position < len(log.events):
            event, position = log.events[position], position + 1
            if request.with_actor_id in ("", event["actor_id"]):
                yield event
        elif log.closed:
            break
        else:
            await cluster.next_change()
    raise refusals.Refusal(refusals.Code.UNAVAILABLE, "error reading from server: EOF")
