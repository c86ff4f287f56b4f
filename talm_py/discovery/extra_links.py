"""`network.extraLinks`: links that the values declare, laid over the discovered ones."""

import dataclasses
from collections.abc import Collection

from ..machine import addresses as address_model
from ..machine import bonds, declarations
from ..talos import literals, network
from ..yamltree import nodes
from . import declared_nics, plan, profile

_Links = dict[str, plan.Link]


def declare(
    links: _Links,
    entries: list[nodes.Map],
    nics: declared_nics.Nics,
    vips: Collection[literals.Address],
    preserved: Collection[str],
) -> _Links:
    """Add the declared links to the discovered ones, member NICs included. Each replaces the link of its name."""
    result = dict(links)
    stated: list[tuple[nodes.Map, list[plan.Link]]] = []
    for entry in entries:
        stated.append((entry, _entry(entry, nics, links, vips)))
        for link in stated[-1][1]:
            if link.name in preserved or (link.name in result and result[link.name].declared):
                place = "the preserved interfaces" if link.name in preserved else "network.extraLinks"
                raise plan.value_error(
                    entry, f"`{link.name}` is already in {place}", "describe each link once"
                )
            result[link.name] = link
    for entry, made in stated:
        name = nics.name_of(entry)
        if name not in result and name not in preserved:
            if links:
                hint = f"the node has {', '.join(links)}; or declare the parent with `bond` or `addresses`"
                raise plan.value_error(
                    entry, f"the VLAN parent `{name}` is neither discovered nor declared", hint
                )
            result[name] = plan.Link(name=name)  # with no document it would stay down
        if name in result and entry.get("mtu"):
            result[name].mtu = entry.get("mtu")
        if is_master(entry):
            _enslave(entry, made, result)
        elif not links and made and made[0].kind == "macvlan" and made[0].parent not in preserved:
            # A VXLAN's parent needs an address, so something else describes that one.
            result.setdefault(made[0].parent, plan.Link(name=made[0].parent))
    return result


def replaces(entry: nodes.Map) -> bool:
    """Tell whether an entry describes its link, and does not only put VLANs on it."""
    return bool(declared_nics.list_made_kinds(entry)) or any(map(entry.get, ("addresses", "dhcp", "dhcp6")))


def list_replaced(entry: nodes.Map, nics: declared_nics.Nics) -> list[str]:
    """Name the links that an entry describes: its own, and its VLANs."""
    name = nics.name_of(entry)
    return [name] * replaces(entry) + [_vlan(name, vlan).name for vlan in entry.maps("vlans")]


def is_master(entry: nodes.Map) -> bool:
    """Tell whether an entry makes a bond or a bridge."""
    return any(isinstance(entry.find(kind), nodes.Map) for kind in network.WITH_PORTS)


def _entry(
    entry: nodes.Map, nics: declared_nics.Nics, links: _Links, vips: Collection[literals.Address]
) -> list[plan.Link]:
    name = nics.name_of(entry)
    if not name:
        hint = "name the link, such as bond0, or pick a NIC by `mac`"
        raise plan.value_error(entry, "an extraLinks entry has no `interface`", hint)
    made, kinds = [], declared_nics.list_made_kinds(entry)
    if len(kinds) > 1:
        hint = "declare each in an entry of its own, and name one among the other's `interfaces` or as its `parent`"
        raise plan.value_error(entry, f"`{name}` is both a {kinds[0]} and a {kinds[1]}", hint)
    if is_master(entry):
        made.append(_addressed(_master(name, entry, nics), entry, vips))
    elif kinds:
        made.append(_addressed(_child(name, network.LINKS[kinds[0]], entry, nics), entry, vips))
    elif replaces(entry):
        # New addresses on a discovered bond, VLAN or bridge must not turn it into a plain link.
        made.append(_addressed(links.get(name) or plan.Link(name=name), entry, vips))
    elif entry.get("routes") or (entry.get("mtu") and not entry.get("vlans")):
        hint = "add `addresses`, `dhcp` or `bond`; to change only the MTU or a route, write a patch"
        raise plan.value_error(entry, f"`{name}` sets `mtu` or `routes` without a bond or addresses", hint)
    made += [_addressed(_vlan(name, vlan), vlan, vips) for vlan in entry.maps("vlans")]
    if not made and not (entry.text("mac") and entry.text("interface")):  # that only labels a NIC
        hint = "give it `addresses`, `dhcp`, `bond`, `bridge`, `macvlan`, `vxlan` or `vlans`"
        raise plan.value_error(entry, f"`{name}` declares nothing", hint)
    return made


def _vlan(parent: str, vlan: nodes.Map) -> plan.Link:
    vlan_id = vlan.get("vlanId")
    if isinstance(vlan_id, bool) or not isinstance(vlan_id, int) or not 1 <= vlan_id <= 4094:
        raise plan.value_error(
            vlan, f"a VLAN of `{parent}` has no valid `vlanId`", "use a number from 1 to 4094"
        )
    name = vlan.text("name") or f"{parent}.{int(vlan_id):d}"
    if len(name) > 15:
        hint = "give the VLAN a shorter `name` of its own"
        raise plan.value_error(vlan, f"`{name}` is longer than the 15 characters of a link name", hint)
    mode = "802.1ad" if vlan.text("vlanMode") == "802.1ad" else ""
    return plan.Link(name=name, kind="vlan", parent=parent, vlan_id=int(vlan_id), vlan_mode=mode)


def _child(name: str, kind: network.LinkKind, entry: nodes.Map, nics: declared_nics.Nics) -> plan.Link:
    given, written = entry.entries[kind.name], entry.find(kind.name, "parent")
    parent = nics.name_of(written) if written else ""
    if parent in ("", name):
        hint = f"set `{kind.name}.parent` to another link's name, or to `{{mac: ...}}`"
        raise plan.value_error(written or given, f"the {kind.title} `{name}` has no parent", hint)
    if len(name) > 15:
        hint = "choose a shorter `interface`"
        raise plan.value_error(entry, f"`{name}` is longer than the 15 characters of a link name", hint)
    settings = profile.read_child_settings(kind.name, given.data())
    if mac := settings.get("hardwareAddr"):
        settings["hardwareAddr"] = address_model.spell_mac(str(mac)) or mac
    return plan.Link(name=name, kind=kind.name, parent=parent, settings=settings)


def _master(name: str, entry: nodes.Map, nics: declared_nics.Nics) -> plan.Link:
    bond = entry.find("bond")
    kind = "bond" if isinstance(bond, nodes.Map) else "bridge"
    members = list(map(nics.name_of, declared_nics.members_of(entry, kind)))
    if name in members or len(set(members)) < len(members) or "" in members:
        hint = "list each other link once, by its name or as `{mac: ...}`"
        raise plan.value_error(entry.find(kind), f"`{name}` has an empty or repeated member, or itself", hint)
    if not isinstance(bond, nodes.Map):
        stp, filtering = entry.get("bridge", "stp"), entry.get("bridge", "vlanFiltering")
        return plan.Link(name=name, kind="bridge", members=members, stp=stp, vlan_filtering=filtering)
    if not members:
        raise plan.value_error(bond, f"the bond `{name}` has no members", "list them under `bond.interfaces`")
    if bond.text("mode") not in bonds.MODES:
        hint = f"set `bond.mode` to one of {', '.join(bonds.MODES)}"
        raise plan.value_error(bond.find("mode") or bond, f"the bond `{name}` has no known mode", hint)
    settings = {each.reported_as: bond.get(each.key) for each in bonds.SETTINGS} | {"mode": bond.text("mode")}
    return plan.Link(
        name=name,
        kind="bond",
        members=members,
        bond=bonds.from_status(settings),
        primary_member=bond.text("primary"),
    )


def _addressed(link: plan.Link, entry: nodes.Map, vips: Collection[literals.Address]) -> plan.Link:
    addresses = list(dict.fromkeys(_address(item, vips) for item in entry.scalars("addresses")))
    routes = [_route(item) for item in entry.maps("routes")]
    dhcp = {4: bool(entry.get("dhcp")), 6: bool(entry.get("dhcp6"))}
    return dataclasses.replace(
        link,
        declared=True,
        mtu=entry.get("mtu") or 0,
        dhcp4=dhcp[4],
        dhcp6=dhcp[6],
        fixed=addresses,
        carried=addresses + [each for each in link.leases if dhcp[each.version] and each not in addresses],
        kept_routes=routes,
        seen_routes=routes + [route for route in link.seen_routes if route.leased and dhcp[route.version]],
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
        mtu=route.get("mtu") or 0,
    )


def _enslave(entry: nodes.Map, made: list[plan.Link], links: _Links) -> None:
    """A new member loses everything it carried, so the entry has to restate it, but for a lease."""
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
            if link.kind != "nic" and link.name == name and not (link.fixed or link.dhcp4 or link.dhcp6):
                continue  # a bond or a VLAN that carries nothing keeps its document as a member
            if link.declared:
                hint = f"move it to `{bond.name}`; for an inventory's address, set `link: {bond.name}`"
                raise plan.value_error(
                    entry, f"`{link.name}` is declared, but `{name}` joins `{bond.name}`", hint
                )
            left = [str(each) for each in link.carried if each not in addresses and each not in link.leases]
            routes = (route for route in link.kept_routes if not (route.leased and link.leases))
            left += [str(route) for route in routes if (route.version, route.destination) not in destinations]
            if left:
                raise plan.value_error(
                    entry,
                    f"moving `{name}` into `{bond.name}` would lose what `{link.name}` carries: {', '.join(left)}",
                    "restate each under the entry's `addresses` and `routes`; a default route has only a `gateway`",
                )
            if link.kind != "nic" and link.name == name:
                links[name] = dataclasses.replace(link, fixed=[], carried=[], kept_routes=[], seen_routes=[])
            else:
                del links[link.name]
