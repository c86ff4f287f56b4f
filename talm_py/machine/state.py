"""The state of a machine's network, in the resources that a node reports. It is read, or foreseen by the model."""

from collections.abc import Mapping
from typing import NamedTuple

from ..talos import literals, network
from . import facts as node_facts
from . import selectors
from .facts import Spec

# The kinds that are taken for Talos's own wherever they stand on a NIC.
STACKED_KINDS = tuple(
    kind for kind in (*network.WITH_PORTS, *network.WITH_PARENT) if kind not in network.CHILD_LINKS
)
# The sources of an address that outlast any config.
LASTING_LAYERS = ("platform", "cmdline")


class Network(NamedTuple):
    """The first four map resource ids to specs; the last two are the one spec of their kind."""

    links: dict[str, Spec]
    addresses: dict[str, Spec]
    address_specs: dict[str, Spec]
    routes: dict[str, Spec]
    hostname: Spec
    resolvers: Spec

    @property
    def ips(self) -> dict[str, str]:
        """Each address that the machine can be reached on, with its link."""
        found = {}
        for status in self.addresses.values():
            name = status.get("linkName", "")
            if status.get("scope") == "global" and carries(name, self.links):
                found[ip_of(status)] = name
        return found

    @property
    def main_routes(self) -> list[Spec]:
        """The unicast routes of the main table."""
        routes = self.routes.values()
        return [r for r in routes if r.get("table") == "main" and r.get("type", "unicast") == "unicast"]

    @property
    def gateway_links(self) -> list[str]:
        """The links that have a default route, best first."""
        default = [route for route in self.main_routes if route.get("gateway") and not route.get("dst")]
        default.sort(key=lambda route: (route.get("family"), route.get("priority", 0)))
        return [route.get("outLinkName", "") for route in default]

    @property
    def main_ip(self) -> str:
        """The address on the way out, with the shortest prefix so that it is no VIP."""
        order, usable = self.gateway_links, self.ips

        def rank(status: Spec) -> tuple[int, int, int]:
            address, link = literals.prefix(status["address"]), status.get("linkName")
            place = order.index(link) if link in order else len(order)
            return place, address.version, address.network.prefixlen

        return next((ip for ip in map(ip_of, sorted(self.addresses.values(), key=rank)) if ip in usable), "")

    @property
    def layers(self) -> dict[str, str]:
        """Where each address comes from. A source other than the config wins, as it outlasts the config."""
        specs = sorted(self.address_specs.values(), key=lambda spec: spec.get("layer") != "configuration")
        return {ip_of(spec): str(spec.get("layer")) for spec in specs}


def read(facts: node_facts.Facts) -> Network:
    """Return the network as the facts have it."""
    return Network(
        links=facts.specs(node_facts.LINKS),
        addresses=facts.specs(node_facts.ADDRESSES),
        address_specs=facts.specs(node_facts.ADDRESS_SPECS),
        routes=facts.specs(node_facts.ROUTES),
        hostname=facts.spec(node_facts.HOSTNAME),
        resolvers=facts.spec(node_facts.RESOLVERS),
    )


def ip_of(address: Spec) -> str:
    """Return the IP of an address resource, without its prefix length."""
    return str(literals.prefix(address["address"]).ip)


def is_permanent(address: Spec) -> bool:
    """Tell whether Talos or a program set an address, and not a router's advertisement."""
    return "permanent" in str(address.get("flags", "permanent")).split(",")


def is_up(link: Spec) -> bool:
    """Tell whether a link is switched on. Recorded facts do not say, and then it is."""
    return "UP" in str(link.get("flags", "UP")).split(",")


def has_carrier(link: Spec) -> bool:
    """Tell whether a link is switched on and connected."""
    return is_up(link) and link.get("operationalState") not in ("down", "lowerLayerDown")


def is_port(link: Spec) -> bool:
    """Tell whether a link is in a bond or bridge, which then gets all its traffic."""
    return link.get("slaveKind") in network.WITH_PORTS


def carries(name: str, links: Mapping[str, Spec]) -> bool:
    """Tell whether a link's own addresses and routes work: it is connected, and nothing else takes its traffic."""
    link = links.get(name, {})
    return has_carrier(link) and not is_port(link) and not passthru_of(name, links)


def passthru_of(name: str, links: Mapping[str, Spec]) -> str:
    """Return the MacVLAN in mode `passthru` that takes all traffic of a link, even while it is down; or ""."""
    index = links.get(name, {}).get("index")
    takers = (other for other, spec in links.items() if (spec.get("macvlan") or {}).get("mode") == "passthru")
    return next((other for other in takers if links[other].get("linkIndex") == index), "")


def master_of(name: str, links: Mapping[str, Spec]) -> str:
    """Return the link that a link is a member of, or ""."""
    index = links.get(name, {}).get("masterIndex")
    return next((other for other, spec in links.items() if index and spec.get("index") == index), "")


def _list_lower(name: str, links: Mapping[str, Spec]) -> list[str]:
    """A link's members, or its parent."""
    link = links[name]
    index, parent = link.get("index"), link.get("kind") in network.WITH_PARENT and link.get("linkIndex")
    return [
        other
        for other, spec in links.items()
        if (index and spec.get("masterIndex") == index) or (parent and spec.get("index") == parent)
    ]


def stack_below(name: str, links: Mapping[str, Spec]) -> set[str]:
    """Return a link and all that it is stacked on: its members, or its parent, and theirs."""
    stack, waiting = set(), [name]
    while waiting:
        stack.add(current := waiting.pop())
        waiting += (other for other in _list_lower(current, links) if other not in stack)
    return stack


def is_managed(name: str, links: Mapping[str, Spec]) -> bool:
    """Tell whether a link is a NIC or is stacked on one. The rest belong to the kernel, the CNI or a tunnel.

    So does a child link, unless a config makes it: flannel's VXLAN has a NIC for its parent too.
    """
    if selectors.is_physical(links[name]):
        return True
    if links[name].get("kind") not in STACKED_KINDS:
        return False
    own = {other: spec for other, spec in links.items() if spec.get("kind") not in network.CHILD_LINKS}
    return any(selectors.is_physical(own[other]) for other in stack_below(name, own))
