"""What a node's network has that a node file does not describe, so that it can be named rather than lost."""

import contextlib
from collections.abc import Iterator, Sequence

from ..machine import facts as node_facts
from ..machine import model
from ..talos import literals, network
from . import profile

# Kinds of link that only a person configures. Pods, CNIs and Talos itself make the others.
_BY_HAND = ("", "dummy", "wireguard", "vrf", "macvlan")
_OF_TALOS = ("kubespan", "siderolink")


def find(
    facts: node_facts.Facts,
    node: profile.Profile,
    cluster_subnets: Sequence[literals.Network],
    declared: model.Machine,
) -> list[str]:
    """Describe the addresses and routes that the facts have and a node file would not.

    `declared` is the machine under the composed config, as what a patch states is not lost.
    """
    if node.in_container:
        return []
    return [*_addresses(facts, node, cluster_subnets, declared), *_routes(facts, node, declared)]


def find_foreign(
    facts: node_facts.Facts,
    node: profile.Profile,
    cluster_subnets: Sequence[literals.Network],
    declared: model.Machine,
) -> list[str]:
    """Describe the addresses that another program put on the node's links, and that the config does not state."""
    stated = {address.prefix.ip for link in declared.links.values() for address in link.addresses}
    stated |= {vip.ip for vip in declared.vips}
    specs = _specs(facts, node_facts.ADDRESSES)
    return [
        f"{address} on {link}"
        for name, address in profile.find_foreign_addresses(facts).items()
        if (link := specs[name].get("linkName")) in node.links
        and address.ip not in stated
        and not any(address.ip in subnet for subnet in cluster_subnets)
    ]


def find_multipath(facts: node_facts.Facts, cluster_subnets: Sequence[literals.Network]) -> Iterator[str]:
    """Say what becomes of each multipath route. Of those that a routing protocol keeps, only default ones count."""
    for spec in facts.specs(node_facts.ROUTES).values():
        if not spec.get("nextHops") or spec.get("table") != "main" or spec.get("type") != "unicast":
            continue
        target = literals.prefix(spec["dst"]).network if spec.get("dst") else None
        destination = target if target and target.prefixlen else None
        hops = (
            " on ".join(str(hop[key]) for key in ("gateway", "outLinkName") if hop.get(key))
            for hop in filter(None, spec["nextHops"])
        )
        route = f"the multipath {f'route to {destination}' if destination else 'default route'} via {', '.join(hops)}"
        if spec.get("protocol") not in profile.CONFIGURED_PROTOCOLS:
            if destination is None:
                yield f"{route} is learnt by {spec.get('protocol')}, and is not written"
        elif not (destination and any(destination.network_address in each for each in cluster_subnets)):
            yield f"no config can state {route}: each hop becomes a route of its own, and the first is preferred"


def _specs(facts: node_facts.Facts, kind: node_facts.Kind) -> dict[str, dict[str, str]]:
    found = (each for each in facts.all(kind) if isinstance(each.spec, dict))
    return {each.id: {key: str(value or "") for key, value in each.spec.items()} for each in found}


def _addresses(
    facts: node_facts.Facts,
    node: profile.Profile,
    cluster_subnets: Sequence[literals.Network],
    declared: model.Machine,
) -> Iterator[str]:
    links = _specs(facts, node_facts.LINKS)
    others = {name for name, spec in links.items() if spec.get("kind", "") in _BY_HAND} - {*_OF_TALOS}
    # Of any other link, such as a VXLAN, only an address from Talos shows that it is no CNI's.
    addressed = {spec.get("linkName") for spec in _specs(facts, node_facts.ADDRESS_SPECS).values()}
    others |= {name for name in links if name in addressed and links[name].get("kind") in network.CHILD_LINKS}
    others -= node.links.keys()
    stated = {address.prefix for link in declared.links.values() for address in link.addresses}
    for spec in _specs(facts, node_facts.ADDRESSES).values():
        if spec.get("linkName") in others and spec.get("scope") == "global" and spec.get("address"):
            address = literals.prefix(spec["address"])
            of_cluster = address.is_link_local or any(address.ip in subnet for subnet in cluster_subnets)
            if not of_cluster and address not in stated:
                yield f"{address} on {spec['linkName']}"


def _routes(facts: node_facts.Facts, node: profile.Profile, declared: model.Machine) -> Iterator[str]:
    stated = {route.target: route for link in declared.links.values() for route in link.routes}
    for spec in _specs(facts, node_facts.ROUTES).values():
        link, table = spec.get("outLinkName", ""), spec.get("table")
        if link not in node.links or spec.get("protocol") != "static" or spec.get("type") != "unicast":
            continue
        with contextlib.suppress(ValueError):
            destination = literals.prefix(spec["dst"]).network if spec.get("dst") else None
            gateway = literals.address(spec["gateway"]) if spec.get("gateway") else None
            route, written = (
                profile.Route(version=4, destination=destination, gateway=gateway),
                stated.get((destination, gateway)),
            )
            if table != "main" and not (written and written.table != "main"):
                yield f"{route} on {link} in table {table}"
            elif spec.get("src") and written and not written.source:
                yield f"the source {spec['src']} of {route} on {link}"
