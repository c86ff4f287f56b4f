"""Which links a node file describes, and what goes on each."""

import dataclasses
from collections.abc import Callable, Collection
from typing import NamedTuple

from .. import errors
from ..machine import bonds
from ..talos import literals, network
from ..yamltree import nodes
from . import declared_nics, extra_links, plan, profile


class Topology(NamedTuple):
    """The links to write, in name order and without member NICs. `primary` carries the default route."""

    links: list[plan.Link]
    primary: plan.Link | None
    notes: list[errors.Problem]


def build(
    node: profile.Profile,
    values: nodes.Map,
    vips: Collection[literals.Address],
    preserved: Collection[str],
    *,
    in_inventory: bool = False,
) -> Topology:
    """Decide which links a node file describes, from the node and the values.

    A node `in_inventory` that declares its way out takes no other: its other links lose their leases and gateways.
    """
    entries, nics = values.maps("network", "extraLinks"), declared_nics.Nics(values)
    takes_over = in_inventory and any(map(_leads_out, entries))
    keep_dynamic = bool(values.get("network", "keepDynamic"))
    found = {name: _link(link, node, vips, keep_dynamic) for name, link in node.links.items()}
    declared = {nics.name_of(entry) for entry in entries if extra_links.replaces(entry)}
    first_choice = None if takes_over else _primary(found.values(), declared)
    for link in found.values() if takes_over and not keep_dynamic else ():
        _drop_leases(link)
    notes: list[errors.Problem] = []
    if not values.get("network", "keepAllGateways"):
        restated = {
            name for entry in entries if takes_over for name in extra_links.list_replaced(entry, nics)
        }
        others = [link for link in found.values() if link.name not in restated]
        notes += _drop_other_gateways(others, first_choice)
    links = extra_links.declare(found, entries, nics, vips, preserved)
    members = {name for link in links.values() for name in link.members}
    written = [link for _, link in sorted(links.items()) if link.kind != "nic" or link.name not in members]
    written = [link for link in written if link.kind != "bond" or link.members]
    if first_choice is None or links.get(first_choice.name) is not first_choice:
        _require_way_out(first_choice, written, entries)
        own = [link for link in written if link.declared]
        leasing = [link for link in own if link.dhcp4]
        first_choice = _primary(own, ()) or (leasing[0] if len(leasing) == 1 else _primary(written, ()))
    for name in sorted(links.keys() & found.keys()):
        notes += _replacement_notes(found[name], links[name], links.get(links[name].parent))
    for link in links.values():
        notes += _notes(link, node.links.get(link.name), node, is_written=link in written)
    return Topology(links=written, primary=first_choice, notes=notes)


def _leads_out(entry: nodes.Map) -> bool:
    routes = (route for each in (entry, *entry.maps("vlans")) for route in each.maps("routes"))
    has_gateway = any(route.text("destination") in ("", "0.0.0.0/0", "::/0") for route in routes)
    return has_gateway or any(each.get("dhcp") for each in (entry, *entry.maps("vlans")))


def _drop_leases(link: plan.Link) -> None:
    if link.leases:
        link.fixed = link.carried = [address for address in link.fixed if address not in link.leases]
        link.kept_routes = [route for route in link.kept_routes if not route.leased]


def _link(
    link: profile.Link, node: profile.Profile, vips: Collection[literals.Address], keep_dynamic: bool
) -> plan.Link:
    addresses = [address for address in link.addresses if address.prefix.ip not in vips]
    addresses.sort(key=lambda address: str(address.prefix))
    leased = {address.prefix.version for address in addresses if keep_dynamic and address.origin == "dhcp"}
    routes = [route for route in link.routes if (route.destination or route.gateway) and not route.learnt_by]
    planned = plan.Link(
        name=link.name,
        kind=link.kind,
        mtu=link.mtu,
        members=[member.name for member in node.members(link.name)],
        parent=link.parent,
        primary_member=link.primary,
        dhcp4=4 in leased,
        dhcp6=6 in leased,
        fixed=[address.prefix for address in addresses if not keep_dynamic or address.origin == "static"],
        carried=[address.prefix for address in addresses],
        leases=[address.prefix for address in addresses if address.origin != "static"],
        kept_routes=[route for route in routes if not (route.leased and route.version in leased)],
        seen_routes=routes,
    )
    settings = nodes.build_map(link.settings, nodes.Source(""))
    if link.kind == "bond":
        planned.bond = bonds.from_status(link.settings)
    elif link.kind == "bridge":
        planned.stp, planned.vlan_filtering = (
            settings.get("stp", "enabled"),
            settings.get("vlan", "filteringEnabled"),
        )
    elif link.kind == "vlan":
        if not link.parent or not isinstance(settings.get("vlanID"), int) or not settings.get("vlanID"):
            missing = "VLAN id" if link.parent else "parent link"
            hint = "check the link with `talm-py get links`; its config cannot be written without that"
            raise errors.TalmError(f"the node reports the VLAN `{link.name}` with no {missing}", hint=hint)
        planned.vlan_id = settings.get("vlanID")
        planned.vlan_mode = "802.1ad" if settings.text("vlanProtocol") == "802.1ad" else ""
    elif link.kind in network.CHILD_LINKS:
        planned.settings = dict(link.settings)
    return planned


def drop_unwritable(
    found: Topology, find_obstacle: Callable[[network.LinkKind], tuple[str, str] | None], values: nodes.Map
) -> Topology:
    """Leave out the child links that the project cannot write, and what was discovered on top of them.

    `find_obstacle` says why it cannot write a kind, and what would help. A declared link is refused instead.
    """
    gone: dict[str, errors.Problem] = {}
    for link in (link for link in found.links if link.kind in network.CHILD_LINKS):
        kind = network.LINKS[link.kind]
        if obstacle := find_obstacle(kind):
            reason, hint = obstacle
            if link.declared:
                entries = values.maps("network", "extraLinks")
                entry = next((each for each in entries if each.text("interface") == link.name), None)
                raise plan.value_error(
                    entry, f"the {kind.title} `{link.name}` cannot be written: {reason}", hint
                )
            gone[link.name] = errors.Problem(f"the {kind.title} {link.name} is left out: {reason}", hint=hint)

    def stands_on_gone(link: plan.Link) -> bool:
        is_empty_bond = link.kind == "bond" and gone.keys() >= set(link.members)
        return link.name not in gone and not link.declared and (link.parent in gone or is_empty_bond)

    while above := list(filter(stands_on_gone, found.links)):
        for link in above:
            gone[link.name] = errors.Problem(
                f"{link.name} is left out, as {link.parent or link.members[0]} is"
            )
    if not gone:
        return found
    kept = [
        dataclasses.replace(
            link, members=[each for each in link.members if link.declared or each not in gone]
        )
        for link in found.links
        if link.name not in gone
    ]
    return found._replace(links=kept, notes=[*found.notes, *gone.values()])


def _primary(links: Collection[plan.Link], declared: Collection[str]) -> plan.Link | None:
    """The link with the IPv4 default route of lowest metric; with none, the IPv6 one."""
    candidates = [
        ((route.version, route.metric, link.name in declared, str(route.gateway), link.name), link)
        for link in links
        for route in link.seen_routes
        if route.destination is None
    ]
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _drop_other_gateways(links: Collection[plan.Link], primary: plan.Link | None) -> list[errors.Problem]:
    notes = []
    for link in links:
        if link is not primary:
            notes += [
                errors.Problem(
                    f"the {route} on {link.name} is left out: only the primary link gets one",
                    hint="set `network.keepAllGateways: true` to keep it",
                )
                for route in link.kept_routes
                if route.destination is None
            ]
            link.kept_routes = [route for route in link.kept_routes if route.destination]
    return notes


def _require_way_out(was_primary: plan.Link | None, links: list[plan.Link], entries: list[nodes.Map]) -> None:
    has_gateway = any(
        link.dhcp4 or any(route.destination is None for route in link.kept_routes) for link in links
    )
    if was_primary is not None and not has_gateway:
        gateway = next(route.gateway for route in was_primary.seen_routes if route.destination is None)
        raise plan.value_error(
            next((entry for entry in entries if entry.text("interface") == was_primary.name), entries[0]),
            f"network.extraLinks replaces {was_primary.name}, which would leave the node with no default route",
            f"a declared link keeps nothing of the discovered one: restate `routes: [{{gateway: {gateway}}}]`",
        )


def _replacement_notes(old: plan.Link, new: plan.Link, parent: plan.Link | None) -> list[errors.Problem]:
    targets = {route.target for route in new.kept_routes}
    lost = [str(address) for address in old.carried if address not in new.carried]
    lost += [str(route) for route in old.kept_routes if route.target not in targets and not new.dhcp4]
    inherited = parent.mtu if parent else 0
    lost += [f"MTU {old.mtu}"] if old.mtu not in (0, 1500, inherited) and not new.mtu else []
    message = f"network.extraLinks replaces {old.name}, which loses {', '.join(lost)}"
    return [errors.Problem(message, hint="restate in its entry what the link should keep")] if lost else []


def _notes(
    link: plan.Link, seen: profile.Link | None, node: profile.Profile, *, is_written: bool
) -> list[errors.Problem]:
    if seen is None or link.declared:
        return []
    if is_written:
        hint = "state it in the node's own part if the node needs it"
        bare = [route for route in seen.routes if not (route.destination or route.gateway or route.learnt_by)]
        return [
            errors.Problem(f"the default route on {link.name} has no gateway, and is left out", hint=hint)
            for _ in bare
        ] + [
            errors.Problem(
                f"{address.prefix} on {link.name} came from "
                f"{'DHCP' if address.origin == 'dhcp' else 'a router advertisement'}, and is written as fixed",
                hint="set `network.keepDynamic: true` to leave it dynamic",
            )
            for address in seen.addresses
            if address.origin != "static" and address.prefix in link.fixed
        ]
    lost = [*link.addresses, *map(str, link.kept_routes)]
    if seen.master and node.links[seen.master].kind == "bridge" and link.mtu not in (0, 1500):
        lost.append(f"MTU {link.mtu}")
    hint = "add it in the node's own part if the node needs it"
    return [
        errors.Problem(f"the member {link.name} gets no document, so {what} is left out", hint=hint)
        for what in lost
    ]
