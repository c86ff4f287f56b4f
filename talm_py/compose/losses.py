"""What a node has now and would not have after an apply, so that nobody is surprised by one."""

from collections.abc import Sequence

from .. import errors
from ..discovery import inventory, unwritten
from ..machine import facts as node_facts
from ..talos import config as configs
from ..talos import literals, network


def undescribed(
    seen: node_facts.Facts, cluster_subnets: Sequence[literals.Network], config: configs.Config
) -> list[errors.Problem]:
    found = unwritten.find(
        seen, inventory.read(seen, cluster_subnets), cluster_subnets, network.declared(config)
    )
    hint = "if the node needs it, state it in the node's own part"
    return [errors.Problem(f"discovery does not write {each}", hint=hint) for each in found]


def removed(running: configs.Config, config: configs.Config, *, rediscovering: bool) -> list[errors.Problem]:
    wanted = _items(config)
    gone = [item for item in _items(running) if item not in wanted]
    hint = "to keep it, state it in a patch"
    if not rediscovering:
        hint += "; --rediscover takes over what was configured outside the project"
    return (
        [errors.Problem(f"the next apply removes from the node: {', '.join(gone)}", hint=hint)]
        if gone
        else []
    )


def _items(config: configs.Config) -> list[str]:
    links = network.declared(config).links
    items = [f"{link.kind} {link.name}" for link in links if link.kind != "link" and link.name]
    items += [f"address {address}" for link in links for address in link.addresses]
    routes = [route for link in links for route in link.routes]
    items += [
        f"route to {route.destination}" if route.destination else f"gateway {route.gateway}"
        for route in routes
    ]
    items += [f"MTU {link.mtu}" for link in links if link.mtu not in (0, 1500)]
    return list(dict.fromkeys(items))
