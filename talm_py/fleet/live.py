"""Read a live node's facts, and the resources that a template looks up."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from .. import errors
from ..api import client, failures
from ..chart import context
from ..machine import facts

_T = TypeVar("_T")
_ALWAYS = (facts.LINKS, facts.ADDRESSES, facts.ROUTES, facts.RESOLVERS, facts.HOSTNAME)
# An old release lacks some of these.
_WHERE_KNOWN = (
    facts.ADDRESS_SPECS,
    facts.DISKS,
    facts.SYSTEM_DISK,
    facts.SYSTEM,
    facts.PLATFORM,
    facts.SECURITY,
)
_MOST_LOOKUPS = 500


async def read_facts(node: client.Node, *, with_config: bool = True) -> facts.Facts:
    """Read all that discovery and the gates need.

    `with_config` includes a configured node's config, with its secrets, which only an admin may read.
    """
    # The first call dials alone, so that a dead node is waited for once.
    version = await node.version()
    reads = [node.list(*kind) for kind in _ALWAYS] + [list_if_known(node, kind) for kind in _WHERE_KNOWN]
    reads += [_running_config(node)] if with_config else []
    results = await asyncio.gather(*reads, return_exceptions=True)
    resources = [_resource(facts.VERSION, "version", {"version": version})] if version else []
    for result in results:
        if isinstance(result, BaseException):
            raise result
        resources += result
    return facts.Facts(resources, node.target.node)


def _resource(kind: facts.Kind, name: str, spec: object) -> facts.Resource:
    return facts.Resource(namespace=kind.namespace, type=kind.type, id=name, spec=spec)


async def list_if_known(node: client.Node, kind: facts.Kind) -> list[facts.Resource]:
    """List the resources of a kind, or none if the node's release lacks it."""
    try:
        return await node.list(*kind)
    except failures.StatusError as error:
        if error.code is not failures.Code.PERMISSION_DENIED:
            raise
        return []


async def _running_config(node: client.Node) -> list[facts.Resource]:
    text = None if node.target.maintenance else await node.machine_config()
    return [_resource(facts.MACHINE_CONFIG, "v1alpha1", text)] if text else []


async def render_with_lookups(node: client.Node, lookups: context.Lookups, work: Callable[[], _T]) -> _T:
    """Run a render, and run it again each time that it stops for a resource, once that is fetched."""
    for _ in range(_MOST_LOOKUPS):
        try:
            return work()
        except context.LookupNeededError as needed:
            key = context.query(needed.type_name, needed.namespace, needed.id)
            lookups.known[key] = context.to_lookup_result(await _look_up(node, needed))
    raise errors.TalmError(
        f"the templates make more than {_MOST_LOOKUPS} lookups", hint="list a type once, with no id"
    )


async def _look_up(node: client.Node, needed: context.LookupNeededError) -> list[facts.Resource]:
    definition = await node.resolve(needed.type_name)
    if definition.sensitive:
        raise context.sensitive_error(needed.type_name)
    found = await list_if_known(
        node, facts.Kind(definition.type, needed.namespace or definition.default_namespace)
    )
    return [resource for resource in found if needed.id in ("", resource.id)]
