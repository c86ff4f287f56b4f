"""Hold a machine against what the values declare of it."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .. import errors
from ..machine import model
from ..yamltree import nodes
from . import declared_nics, disk_roles, profile, vips

_MADE_NAME = re.compile(r"(bond|br|vlan)\d+|.+\.\d+")


class Line(NamedTuple):
    """One declaration, what the machine has in its place, and whether the two contradict each other."""

    what: str
    declared: str
    found: str
    contradiction: errors.Problem | None = None
    warning: errors.Problem | None = None


def compare(
    values: nodes.Map, nics: Iterable[nodes.Map], node: profile.Profile, machine: model.Machine
) -> list[Line]:
    """Set each declaration beside what the `node` reports. `machine` is that node under its new config.

    `nics` are declared outside the values.
    """
    links = _nics(values, declared_nics.Nics(values, nics), node, machine)
    return [*_host(values, node, machine), *links, *_vips(values, machine), *_disks(values, node, machine)]


def find_contradictions(lines: list[Line]) -> list[errors.Problem]:
    """List what cannot be, of a comparison."""
    return list(dict.fromkeys(line.contradiction for line in lines if line.contradiction))


def find_warnings(lines: list[Line]) -> list[errors.Problem]:
    """List what can be, and will not have its effect yet."""
    return list(dict.fromkeys(line.warning for line in lines if line.warning))


def warn_of_no_address(address: nodes.Node, link: str, machine: model.Machine) -> list[errors.Problem]:
    """Warn of a node that is left to DHCP, if its other links or its VIP turn that off.

    `link` is the one that the inventory names, if any.
    """
    links = machine.links
    host = address.text if isinstance(address, nodes.Scalar) else ""
    for each in links.values():
        has_way_out = each.dhcp or any(not route.destination for route in each.routes)
        if has_way_out or any(str(own.prefix.ip) == host for own in each.addresses):
            return []
    # v1alpha1 turns it off link by link.
    bare = [name for name in (link, *(vip.link for vip in machine.vips)) if name in links]
    bare = [name for name in bare if not links[name].addresses]
    if machine.default_dhcp and not bare:
        return []
    message = (
        f"nothing gives the node {host}: once links are configured, DHCP runs only where it is asked for"
    )
    example = f"{{interface: {next(iter(bare), link or 'eth0')}, dhcp: true}}"
    hint = f"give the address a prefix length, or have `{example}` in the node's `network.extraLinks`"
    return [errors.Problem(message, address.where, hint)]


def warn_of_unmade_link(link: nodes.Node | None, machine: model.Machine) -> list[errors.Problem]:
    """Warn of an inventory's `link` that is named like a VLAN, a bond or a bridge, and that nothing makes."""
    if not (isinstance(link, nodes.Scalar) and _MADE_NAME.fullmatch(link.text)):
        return []
    if link.text not in machine.links or machine.links[link.text].is_made:
        return []
    hint = "declare it in `network.extraLinks`, unless the platform or a kernel argument makes it"
    return [
        errors.Problem(f"`{link.text}` is not a NIC's name, and nothing makes that link", link.where, hint)
    ]


def format_table(lines: list[Line]) -> str:
    """Lay a comparison out for a terminal."""
    rows = [("", "DECLARED", "FOUND"), *((line.what, line.declared, line.found) for line in lines)]
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    return "\n".join(
        f"  {what:{widths[0]}}   {declared:{widths[1]}}   {found}" for what, declared, found in rows
    )


def _host(values: nodes.Map, node: profile.Profile, machine: model.Machine) -> Iterator[Line]:
    yield Line("hostname", values.text("hostname"), node.hostname or "none")
    fixed = [str(each.prefix) for link in machine.links.values() for each in link.addresses]
    found = [
        f"{each.prefix} on {link.name}{' (DHCP)' * (each.origin == 'dhcp')}"
        for link in node.links.values()
        for each in link.addresses
    ]
    yield Line("addresses", ", ".join(fixed) or "by DHCP", ", ".join(found) or "none")
    stated = [each for link in machine.links.values() for each in link.routes if not each.destination]
    routes = [each for link in node.links.values() for each in link.routes if not each.destination]
    if stated:
        gateways = (", ".join(dict.fromkeys(str(each.gateway) for each in side)) for side in (stated, routes))
        yield Line("gateway", next(gateways), next(gateways) or "none")
    if machine.resolver.servers:
        servers = (
            ", ".join(each.address for each in side) for side in (machine.resolver.servers, node.nameservers)
        )
        yield Line("name servers", next(servers), next(servers) or "none")


def _nics(
    values: nodes.Map, nics: declared_nics.Nics, node: profile.Profile, machine: model.Machine
) -> Iterator[Line]:
    for mac in nics.declared:
        try:
            found = nics.find(mac, node)
            nics.label(node)
            yield Line("NIC", mac, str(found))
        except errors.TalmError as error:
            yield Line("NIC", mac, "none", error.problems[0])
    by_name = {name: link for link in node.links.values() for name in (*link.alt_names, link.name)}
    by_name |= {alias: node.links[name] for name, alias in machine.aliases.items() if name in node.links}
    made = {name for name, link in machine.links.items() if link.is_made}
    # An out-of-date node file does not make them yet.
    made |= {
        each.text("interface")
        for each in values.maps("network", "extraLinks")
        if declared_nics.list_made_kinds(each)
    }
    labels = {nics.name_of(item) for item in nics.declared.values()}
    for entry in values.maps("network", "extraLinks"):
        for item in (entry, *declared_nics.list_lower(entry)):
            name = nics.name_of(item)
            if name in by_name and name not in labels | made:
                yield Line("link", name, str(by_name[name]))
            elif name not in labels | made:
                listed = "".join(f"\n  {link}" for link in node.links.values())
                hint = 'use one of these names, or pick the NIC with `{mac: "..."}`'
                problem = errors.Problem(f"the node has no link `{name}`; it has:{listed}", item.where, hint)
                yield Line("link", name, "none", problem)


def _vips(values: nodes.Map, machine: model.Machine) -> Iterator[Line]:
    """Only the machine tells that a link's name and a member's MAC address are one NIC."""
    declared = vips.addresses(values)
    for vip in machine.vips:
        if vip.ip in declared and vip.link in machine.links and (master := machine.links[vip.link].master):
            problem = vips.report_on_member(str(vip.ip), vip.link, master, declared[vip.ip].where)
            yield Line("VIP", f"{vip.ip} on {vip.link}", f"a member of {master}", problem)


def _disks(values: nodes.Map, node: profile.Profile, machine: model.Machine) -> Iterator[Line]:
    if node.in_container or not machine.release.reports_disks:
        return
    notes: list[errors.Problem] = []
    try:
        assigned = disk_roles.assign(values, node, notes) if values.maps("disks") else []
        disk_roles.check_install(assigned, machine)
    except errors.TalmError as error:
        with contextlib.suppress(errors.TalmError):
            matches = "; ".join(map(_describe_match, disk_roles.entries(values)))
            yield Line(
                "disks", matches, ", ".join(disk.path for disk in node.disks) or "none", error.problems[0]
            )
        return
    for each in assigned:
        warning = next((note for note in notes if note.where == each.entry.settings.where), None)
        yield Line(f"disk ({each.entry.role})", _describe_match(each.entry), str(each.disk), warning=warning)


def _describe_match(entry: disk_roles.Entry) -> str:
    conditions = nodes.leaves(entry.match)
    return ", ".join(f"{nodes.spell_path(path)} {leaf.data()}" for path, leaf in conditions)
