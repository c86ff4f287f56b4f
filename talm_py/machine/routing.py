"""Where a machine sends a packet: the kernel's route lookup, and the cables and tags that the packet then takes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..talos import config as configs
from ..talos import literals
from ..talos import network as kinds
from . import declarations, facts, selectors, state

_MAIN_PRIORITY = 32766
_IPV6_SUBNET_METRIC = 256


class Hop(NamedTuple):
    """The link that a packet leaves on, and the gateway that it is sent to; "" if its destination is on the link."""

    link: str
    gateway: str

    def __str__(self) -> str:
        return f"via {self.gateway} on {self.link}" if self.gateway else f"directly on {self.link}"


class Rule(NamedTuple):
    """A RoutingRuleConfig that a machine's own packets can match. With no `table` it drops them."""

    priority: int
    source: literals.Network | None
    destination: literals.Network | None
    table: str


class Blackhole(NamedTuple):
    """A route that drops what it matches."""

    destination: literals.Network
    metric: int


class Policy(NamedTuple):
    """What a config adds to the routes on its links."""

    rules: Sequence[Rule] = ()
    blackholes: Sequence[Blackhole] = ()


class Wire(NamedTuple):
    """What a switch sees of a link: the NICs below it, its VLAN tags, how they are bonded, and its child links."""

    nics: frozenset[str]
    vlans: tuple[str, ...] = ()
    bond_mode: str = ""
    children: tuple[str, ...] = ()

    def __str__(self) -> str:
        nics = " and ".join(sorted(self.nics)) or "no NIC"
        below = f"a bond ({self.bond_mode}) of {nics}" if self.bond_mode else nics
        return " on ".join([*self.children, *(f"VLAN {tag}" for tag in self.vlans), below])


def read_policy(config: configs.Config) -> Policy:
    """Read a config's routing rules and blackhole routes."""

    def subnet(text: str) -> literals.Network | None:
        return literals.prefix(text).network if text else None

    rules = [
        Rule(
            int(each.name),
            subnet(each.body.text("src")),
            subnet(each.body.text("dst")),
            each.body.text("table") if each.body.text("action") in ("", "unspec", "unicast") else "",
        )
        for each in config.all("RoutingRuleConfig")
        if each.name.isdigit()
        and each.body.text("iifName") in ("", "lo")
        and not (each.body.text("oifName") or each.body.get("fwMark"))
    ]
    blackholes = [
        Blackhole(literals.prefix(each.name).network, each.body.get("metric") or declarations.DEFAULT_METRIC)
        for each in config.all("BlackholeRouteConfig")
    ]
    return Policy(rules, blackholes)


def next_hops(network: state.Network, policy: Policy, source: str, destination: str) -> list[Hop]:
    """Return where a packet from one of the machine's addresses goes; none if it is dropped.

    Several hops tie, and then the order in which Talos happens to add them decides.
    """
    sender, receiver = literals.address(source), literals.address(destination)
    rules = sorted([*policy.rules, Rule(_MAIN_PRIORITY, None, None, "main")], key=lambda rule: rule.priority)
    for rule in rules:
        selectors_given = [(rule.source, sender), (rule.destination, receiver)]
        # A rule with no subnet is for IPv4.
        is_ours = receiver.version == 4 or rule.source or rule.destination or rule.priority == _MAIN_PRIORITY
        if not is_ours or any(subnet and ip not in subnet for subnet, ip in selectors_given):
            continue
        if not rule.table:
            return []
        if found := [each for each in _routes(network, policy, rule.table) if receiver in each[0]]:
            best = max((subnet.prefixlen, -metric) for subnet, metric, _ in found)
            hops = [hop for subnet, metric, hop in found if (subnet.prefixlen, -metric) == best]
            return list(dict.fromkeys(hops)) if all(hop.link for hop in hops) else []
    return []


def _routes(
    network: state.Network, policy: Policy, table: str
) -> Iterator[tuple[literals.Network, int, Hop]]:
    """Each route of a table with its metric. One that drops packets has no link."""
    if table == "main":
        # Routes to a link's own subnets come from its addresses, as those of two links can share one resource id.
        for status in network.addresses.values():
            address = literals.prefix(status["address"])
            metric = status.get("priority") or _IPV6_SUBNET_METRIC * (address.version == 6)
            yield address.network, metric, Hop(status.get("linkName", ""), "")
        yield from ((each.destination, each.metric, Hop("", "")) for each in policy.blackholes)
    for route in network.routes.values():
        is_unicast = route.get("type", "unicast") == "unicast"
        if route.get("table") == table and is_unicast and route.get("protocol") != "kernel":
            subnet = route.get("dst") or ("::/0" if route.get("family") == "inet6" else "0.0.0.0/0")
            for hop in route.get("nextHops") or [route]:
                found = Hop(hop.get("outLinkName") or "", hop.get("gateway") or "")
                yield literals.prefix(subnet).network, route.get("priority", 0), found


def wire_of(network: state.Network, name: str) -> Wire:
    """Describe how a link reaches the switch. A bridge adds nothing that the switch can see."""
    if name not in network.links:
        return Wire(frozenset())
    below = {each: network.links[each] for each in sorted(state.stack_below(name, network.links))}
    vlans = (link.get("vlan") or {} for link in below.values() if link.get("kind") == "vlan")
    bonds = (link.get("bondMaster") or {} for link in below.values() if link.get("kind") == "bond")
    return Wire(
        nics=frozenset(each for each, link in below.items() if selectors.is_physical(link)),
        vlans=tuple(f"{v.get('vlanID')}{' (802.1ad)' * (v.get('vlanProtocol') == '802.1ad')}" for v in vlans),
        bond_mode=", ".join(str(bond.get("mode") or "balance-rr") for bond in bonds),
        children=tuple(
            _describe_child(link) for link in below.values() if link.get("kind") in kinds.CHILD_LINKS
        ),
    )


def _describe_child(link: facts.Spec) -> str:
    kind = kinds.LINKS[link["kind"]]
    reported = link.get(kind.status_key) or {}
    traits = ", ".join(f"{key} {reported[key]}" for key in ("id", "port", "mode") if key in reported)
    return f"a {kind.title} ({traits})" if traits else f"a {kind.title}"
