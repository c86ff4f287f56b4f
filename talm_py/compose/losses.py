"""What a node has now and would not have after an apply, so that nobody is surprised by one."""

from collections.abc import Sequence

from .. import errors
from ..discovery import profile, unwritten
from ..machine import facts as node_facts
from ..machine import model
from ..talos import config as configs
from ..talos import literals


def warn_of_unwritten(
    seen: node_facts.Facts, cluster_subnets: Sequence[literals.Network], config: configs.Config
) -> list[errors.Problem]:
    """Warn of the addresses and routes of a node that discovery does not write, and no patch states."""
    found = unwritten.find(
        seen, profile.read(seen, cluster_subnets), cluster_subnets, model.resolve(config, seen)
    )
    hint = "if the node needs it, state it in the node's own part"
    return [errors.Problem(f"discovery does not write {each}", hint=hint) for each in found]


def warn_of_removed(
    running: model.Machine, new: model.Machine, *, rediscovering: bool
) -> list[errors.Problem]:
    """Warn of the links, addresses, routes and MTUs that the running config has and the new one lacks."""
    wanted = _items(new)
    gone = [item for item in _items(running) if item not in wanted]
    hint = "to keep it, state it in a patch"
    if not rediscovering:
        hint += "; --rediscover takes over what was configured outside the project"
    return (
        [errors.Problem(f"the next apply removes from the node: {', '.join(gone)}", hint=hint)]
        if gone
        else []
    )


def _items(machine: model.Machine) -> list[str]:
    links = machine.links.values()
    items = [f"{link.kind} {link.name}" for link in links if link.is_made]
    items += [f"address {address.prefix}" for link in links for address in link.addresses]
    routes = [route for link in links for route in link.routes]
    items += [
        f"route to {route.destination}" if route.destination else f"gateway {route.gateway}"
        for route in routes
    ]
    items += [f"MTU {link.mtu}" for link in links if link.mtu not in (0, 1500)]
    return list(dict.fromkeys(items))
