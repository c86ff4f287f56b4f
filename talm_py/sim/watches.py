"""The Watch call: a stream of the changes to a machine's resources of one type."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from ..api import wire
from . import cluster as clusters
from . import faults, refusals, resources
from . import machine as machines

# Some resources change with time alone, as a pod's status does.
_LONGEST_PAUSE = 0.25


async def watch(
    cluster: clusters.Cluster, machine: machines.Machine, request: Any
) -> AsyncIterator[dict[str, Any]]:
    """Stream the changes until the machine's API stops. The caller's role has been checked."""

    def look() -> dict[str, Any]:
        replies = resources.read(cluster, machine, request, admin=True, one=False)
        found = {reply["resource"]["metadata"]["id"]: reply["resource"] for reply in replies}
        return {name: resource for name, resource in found.items() if request.id in ("", name)}

    def event(kind: int, resource: Any = None) -> dict[str, Any]:
        return {"event": [{"event_type": kind, "resource": resource}]}

    log, known = machine.events, look()
    yield {}  # clients wait for this greeting
    if request.id or request.options.bootstrap_contents:
        for resource in known.values():
            yield event(wire.CREATED, resource)
    if request.id and not known:
        place = {"namespace": request.namespace, "type": request.type, "id": request.id}
        yield event(
            wire.DESTROYED,
            {"metadata": place | {"version": "undefined", "phase": "running"}, "spec": {"yaml_spec": "{}"}},
        )
    if not request.id and request.options.bootstrap_contents and request.api_version:
        yield event(wire.BOOTSTRAPPED)
    while not machine.has(faults.Fault.DOWN) and not log.closed:
        if not machine.has(faults.Fault.QUIET):
            before, known = known, look()
            for name, resource in known.items():
                if resource != before.get(name):
                    yield event(wire.UPDATED if name in before else wire.CREATED, resource)
            for name in sorted(before.keys() - known.keys()):
                yield event(wire.DESTROYED, before[name])
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(cluster.next_change(), _LONGEST_PAUSE)
    raise refusals.Refusal(refusals.Code.UNAVAILABLE, "error reading from server: EOF")
