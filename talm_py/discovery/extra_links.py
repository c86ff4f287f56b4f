"""`network.extraLinks`: links that the values declare, laid over the discovered ones."""

import dataclasses
from collections.abc import Collection

from ..machine import bonds, declarations
from ..talos import literals
from ..yamltree import nodes
from . import plan, profile

_Links = dict[str, plan.Link]


def declare(
    links: _Links, entries: list[nodes.Map], vips: Collection[literals.Address], preserved: Collection[str]
) -> _Links:
    """Add the declared links to the discovered ones, member NICs included. Each replaces the link of its name."""
    result = dict(links)
    stated: list[tuple[nodes.Map, list[plan.Link]]] = []
    for entry in entries:
        stated.append((entry, _entry(entry, links, vips)))
        for link in stated[-1][1]:
            if link.name in preserved or (link.name in result and result[link.name].declared):
                place = "the preserved interfaces" if link.name in preserved else "network.extraLinks"
                raise plan.value_error(
                    entry, f"`{link.name}` is already in {place}", "describe each link once"
                )
            result[link.name] = link
    for entry, made in stated:
        name = entry.text("interface")
        if name not in result and name not in preserved and links:
            hint = f"the node has {', '.join(links)}; or declare the parent with `bond` or `addresses`"
            raise plan.value_error(
                entry, f"the VLAN parent `{name}` is neither discovered nor declared", hint
            )
        if entry.get("bond") is not None:
            _enslave(entry, made, result)
    return result


def _entry(entry: nodes.Map, links: _Links, vips: Collection[literals.Address]) -> list[plan.Link]:
    name = entry.text("interface")
    if not name:
        raise plan.value_error(
            entry, "an extraLinks entry has no `interface`", "name the link, such as bond0"
        )
    made = []
    bond = entry.find("bond")
    if isinstance(bond, nodes.Map):
        made.append(_addressed(_bond(name, bond), entry, vips))
    elif entry.get("addresses"):
        # New addresses on a discovered bond, VLAN or bridge must not turn it into a plain link.
        made.append(_addressed(links.get(name) or plan.Link(name=name), entry, vips))
    elif entry.get("mtu") or entry.get("routes"):
        hint = "add `addresses` or `bond`; to change only the MTU or a route, write a patch"
        raise plan.value_error(entry, f"`{name}` sets `mtu` or `routes` without a bond or addresses", hint)
    for vlan in entry.maps("vlans"):
        vlan_id = vlan.get("vlanId")
        if isinstance(vlan_id, bool) or not isinstance(vlan_id, int) or not 1 <= vlan_id <= 4094:
            raise plan.value_error(
                vlan, f"a VLAN of `{name}` has no valid `vlanId`", "use a number from 1 to 4094"
            )
        link = plan.Link(name=f"{name}.{int(vlan_id):d}", kind="vlan", parent=name, vlan_id=int(vlan_id))
        if len(link.name) > 15:
            hint = "give the parent a shorter name, or write a VLANConfig with a name of your own in a patch"
            raise plan.value_error(
                vlan, f"`{link.name}` is longer than the 15 characters of a link name", hint
            )
        made.append(_addressed(link, vlan, vips))
    if not made:
        raise plan.value_error(entry, f"`{name}` declares nothing", "give it `addresses`, `bond` or `vlans`")
    return made


def _bond(name: str, bond: nodes.Map) -> plan.Link:
    members = [member.text for member in bond.scalars("interfaces")]
    if not members:
        raise plan.value_error(bond, f"the bond `{name}` has no members", "list them under `bond.interfaces`")
    if bond.text("mode") not in bonds.MODES:
        hint = f"set `bond.mode` to one of {', '.join(bonds.MODES)}"
        raise plan.value_error(bond.find("mode") or bond, f"the bond `{name}` has no known mode", hint)
    return plan.Link(name=name, kind="bond", members=members, bond=bonds.from_status(bond.data()))


def _addressed(link: plan.Link, entry: nodes.Map, vips: Collection[literals.Address]) -> plan.Link:
    addresses = list(dict.fromkeys(_address(item, vips) for item in entry.scalars("addresses")))
    routes = [_route(item) for item in entry.maps("routes")]
    return dataclasses.replace(
        link,
        declared=True,
        mtu=entry.get("mtu") or 0,
        dhcp4=False,
        dhcp6=False,
        fixed=addresses,
        carried=addresses,
        kept_routes=routes,
        seen_routes=routes,
    )


def _prefix(node: nodes.Node, text: str) -> literals.Interface:
    try:
        return literals.prefix(text)
    except ValueError:
        hint = "write an address and its prefix length, such as 192.0.2.4/24"
        raise plan.value_error(node, f"`{text}` is not in CIDR form", hint) from None


def _address(node: nodes.Scalar, vips: Collection[literals.Address]) -> literals.Interface:
    address = _prefix(node, node.text)
    if address.ip in vips:
        hint = "remove it here: a fixed copy would stay on this node after the VIP moves"
        raise plan.value_error(node, f"{address.ip} is a VIP, and cannot also be a fixed address", hint)
    return address


def _route(route: nodes.Map) -> profile.Route:
    text = route.text("destination")
    destination = _prefix(route.entries["destination"], text).network if text else None
    try:
        # A route with a destination and no gateway is on-link, as a /32 address needs for its gateway.
        gateway = None if route.get("onLink") and destination else literals.address(route.text("gateway"))
    except ValueError:
        hint = "set `gateway` to an IP address, or `onLink: true` for a destination on the link itself"
        raise plan.value_error(route, "this route has no valid gateway", hint) from None
    return profile.Route(
        version=(gateway or destination or literals.address("::")).version,
        destination=destination if destination and destination.prefixlen else None,
        gateway=gateway,
        metric=route.get("metric") or declarations.DEFAULT_METRIC,
    )


def _enslave(entry: nodes.Map, made: list[plan.Link], links: _Links) -> None:
    """A new member loses everything it carried, so the entry has to restate it."""
    bond = made[0]
    addresses = {address for link in made for address in link.fixed}
    destinations = {(route.version, route.destination) for link in made for route in link.kept_routes}
    for name in bond.members:
        if other := next(
            (link for link in links.values() if name in link.members and link is not bond), None
        ):
            hint = f"a link has one master; declare `{other.name}` without it"
            raise plan.value_error(entry, f"`{name}` is already a member of `{other.name}`", hint)
        for link in [link for link in links.values() if name in (link.name, link.parent)]:
            if link.declared:
                hint = f"move it to `{bond.name}`"
                raise plan.value_error(
                    entry, f"`{link.name}` is declared, but `{name}` joins `{bond.name}`", hint
                )
            left = [
                str(address)
                for address in link.carried
                if address not in addresses and _needs_restating(link, address)
            ]
            routes = link.kept_routes + [route for route in link.seen_routes if route.leased and link.dhcp4]
            left += [str(route) for route in routes if (route.version, route.destination) not in destinations]
            if left:
                raise plan.value_error(
                    entry,
                    f"moving `{name}` into `{bond.name}` would lose what `{link.name}` carries: {', '.join(left)}",
                    "restate each under the entry's `addresses` and `routes`; a default route has only a `gateway`",
                )
            del links[link.name]


def _needs_restating(link: plan.Link, address: literals.Interface) -> bool:
    """The bond gets advertised IPv6 addresses by itself; nothing else follows it."""
    return address in link.fixed or address.version == 4 or link.dhcp6
