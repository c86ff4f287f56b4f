"""What a node has now and would not have after an apply, so that nobody is surprised by one."""

from collections.abc import Iterable, Sequence

from .. import errors
from ..discovery import profile, unwritten
from ..machine import facts as node_facts
from ..machine import host, model
from ..talos import config as configs
from ..talos import literals


def warn_of_unwritten(
    seen: node_facts.Facts, cluster_subnets: Sequence[literals.Network], config: configs.Config
) -> list[errors.Problem]:
    """Warn of the addresses and routes of a node that discovery does not write, and no patch states."""
    node, declared = profile.read(seen, cluster_subnets), model.resolve(config, seen)
    found = [
        f"discovery does not write {each}" for each in unwritten.find(seen, node, cluster_subnets, declared)
    ]
    found += [
        f"{each} is left out: Talos did not put it there, so it may be a VIP that moves between nodes"
        for each in unwritten.find_foreign(seen, node, cluster_subnets, declared)
    ]
    hint = "if the node needs it, state it in the node's own part"
    multipath = unwritten.find_multipath(seen, cluster_subnets) if node.links else ()
    return [*(errors.Problem(each, hint=hint) for each in found), *map(errors.Problem, multipath)]


def warn_of_plain_dns(used: Iterable[host.NameServer], new: model.Machine) -> list[errors.Problem]:
    """Warn of each name server that the node asks over TLS or HTTPS, and that the config has only in the clear."""
    written = new.resolver.servers
    encrypted = {server.address for server in written if server.tls_server_name}
    plain = {server.address for server in written} - encrypted
    hint = (
        "`talm-py init --update` brings a library that keeps it; a template of your own can write `Node.resolvers`"
        if new.config.contract.pinned and new.config.contract.at_least("v1.14")
        else "the charts keep it with talosVersion v1.14 or later: see `talm-py migrate`"
    )
    return [
        errors.Problem(
            f"the node asks {server.address} over {server.protocol} ({server.tls_server_name}), "
            "and the config makes that plain, unencrypted DNS",
            hint=hint,
        )
        for server in dict.fromkeys(used)
        if server.protocol and server.address in plain
    ]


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
