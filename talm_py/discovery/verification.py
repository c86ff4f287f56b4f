"""Hold a machine against what the values declare of it."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from .. import errors
from ..machine import model
from ..yamltree import nodes
from . import declared_nics, disk_roles, profile


class Line(NamedTuple):
    """One declaration, what the machine has in its place, and whether the two contradict each other."""

    what: str
    declared: str
    found: str
    contradiction: errors.Problem | None = None


def compare(values: nodes.Map, node: profile.Profile, machine: model.Machine) -> list[Line]:
    """Set each declaration beside what the `node` reports. `machine` is that node under its new config."""
    return [*_host(values, node, machine), *_nics(values, node, machine), *_disks(values, node, machine)]


def find_contradictions(lines: list[Line]) -> list[errors.Problem]:
    """List what cannot be, of a comparison."""
    return list(dict.fromkeys(line.contradiction for line in lines if line.contradiction))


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


def _nics(values: nodes.Map, node: profile.Profile, machine: model.Machine) -> Iterator[Line]:
    nics = declared_nics.Nics(values)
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
    labels = {nics.name_of(item) for item in nics.declared.values()}
    for entry in values.maps("network", "extraLinks"):
        for item in (
            entry,
            *declared_nics.members_of(entry, "bond"),
            *declared_nics.members_of(entry, "bridge"),
        ):
            name = nics.name_of(item)
            if name in by_name and name not in labels | made:
                yield Line("link", name, str(by_name[name]))
            elif name not in labels | made:
                listed = "".join(f"\n  {link}" for link in node.links.values())
                hint = 'use one of these names, or pick the NIC with `{mac: "..."}`'
                problem = errors.Problem(f"the node has no link `{name}`; it has:{listed}", item.where, hint)
                yield Line("link", name, "none", problem)


def _disks(values: nodes.Map, node: profile.Profile, machine: model.Machine) -> Iterator[Line]:
    if node.in_container or not machine.release.reports_disks:
        return
    try:
        assigned = disk_roles.assign(values, node, []) if values.maps("disks") else []
        disk_roles.check_install(assigned, machine)
    except errors.TalmError as error:
        with contextlib.suppress(errors.TalmError):
            matches = "; ".join(map(_describe_match, disk_roles.entries(values)))
            yield Line(
                "disks", matches, ", ".join(disk.path for disk in node.disks) or "none", error.problems[0]
            )
        return
    for each in assigned:
        yield Line(f"disk ({each.entry.role})", _describe_match(each.entry), str(each.disk))


def _describe_match(entry: disk_roles.Entry) -> str:
    conditions = nodes.leaves(entry.match)
    return ", ".join(f"{nodes.spell_path(path)} {leaf.data()}" for path, leaf in conditions)
