"""`floatingIP`, `vipLink` and `vips`: which shared addresses a node takes part in, and on which link."""

from .. import errors
from ..machine import model
from ..talos import literals
from ..yamltree import nodes
from . import plan, profile, topology


def addresses(values: nodes.Map) -> dict[literals.Address, nodes.Scalar]:
    """Return every VIP of the values, whatever the node's role."""
    given = [(values.find("floatingIP"), "floatingIP")] if values.text("floatingIP") else []
    given += [(entry.find("ip") or entry, "a `vips` entry's ip") for entry in values.maps("vips")]
    found: dict[literals.Address, nodes.Scalar] = {}
    for node, label in given:
        try:
            if not isinstance(node, nodes.Scalar):
                raise ValueError
            ip = literals.address(node.text)
        except ValueError:
            hint = "write a bare address such as 192.0.2.100, with no prefix length"
            raise plan.value_error(node, f"{label} is not an IP address", hint) from None
        if ip in found:
            raise plan.value_error(
                node, f"the VIP {ip} is declared twice", f"it is also at {found[ip].where}"
            )
        found[ip] = node
    return found


def place(
    values: nodes.Map, network: topology.Topology, notes: list[errors.Problem], *, controlplane: bool
) -> list[plan.Vip]:
    """Choose the link of each VIP that this node takes part in."""
    placed = []
    floating = values.find("floatingIP")
    if controlplane and isinstance(floating, nodes.Scalar) and values.text("floatingIP"):
        if link := values.text("vipLink") or _link_for(literals.address(floating.text), network):
            placed.append(plan.Vip(floating.text, link, True, floating.where))
        else:
            notes.append(_left_out(floating))
    for entry in values.maps("vips"):
        if not entry.text("link"):
            raise plan.value_error(
                entry, f"the VIP {entry.text('ip')} has no `link`", "name the link that holds it"
            )
        placed.append(plan.Vip(entry.text("ip"), entry.text("link"), False, entry.where))
    for vip in placed:
        _check(vip, network)
    return placed


def warn_of_stray(
    values: nodes.Map, node: profile.Profile | None, machine: model.Machine
) -> list[errors.Problem]:
    """Warn of a floatingIP that no `vipLink` places, and that the composed config has on no link in its subnet."""
    floating = values.find("floatingIP")
    if not (node and machine.config.is_controlplane) or values.text("vipLink"):
        return []
    ip = next((ip for ip, written in addresses(values).items() if written is floating), None)
    if floating is None or ip is None:
        return []

    def subnets(name: str) -> list[literals.Network]:
        links = (each[name] for each in (node.links, machine.links) if name in each)
        found = (address.prefix for link in links for address in link.addresses)
        return list(dict.fromkeys(prefix.network for prefix in found if prefix.ip != ip))

    link = next((vip.link for vip in machine.vips if vip.ip == ip), None)
    if link is None:
        # Where the chart has a link for it, a patch took it out.
        routes = (route for each in node.links.values() for route in each.routes)
        has_primary = any(not (route.destination or route.learnt_by) for route in routes)
        is_near = any(ip in subnet for name in node.links for subnet in subnets(name))
        return [] if has_primary or is_near else [_left_out(floating)]
    if any(ip in subnet for subnet in subnets(link)):
        return []
    listed = ", ".join(map(str, subnets(link))) or "none"
    message = (
        f"floatingIP {ip} goes on {link}, and is in none of its subnets ({listed}), so peers may not reach it"
    )
    hint = "name the link that should hold it in `vipLink`, even if it is this one; or correct the address"
    return [errors.Problem(message, floating.where, hint)]


def warn_of_unplaced(values: nodes.Map, name: str, link: str, machine: model.Machine) -> list[errors.Problem]:
    """Warn of a declared control plane on DHCP that takes no part in floatingIP. `link` is the inventory's, if any."""
    floating = values.find("floatingIP")
    held = {vip.ip for vip in machine.vips}
    is_left_out = any(written is floating and ip not in held for ip, written in addresses(values).items())
    if not (floating and is_left_out and machine.config.is_controlplane):
        return []
    message = f"floatingIP is left out of {name}, as the link that it is reached on is not declared"
    hint = f"have `{{interface: {link or 'eth0'}, dhcp: true}}` in the node's `network.extraLinks`"
    return [errors.Problem(message, floating.where, hint)]


def _left_out(floating: nodes.Node) -> errors.Problem:
    message = "floatingIP is left out: no link is in its subnet, and none has a default route"
    return errors.Problem(message, floating.where, "name the link in `vipLink`")


def report_on_member(ip: str, link: str, master: str, where: errors.Location | None) -> errors.Problem:
    """Make the error for a VIP on a member of a bond or a bridge."""
    message = f"the VIP {ip} cannot go on {link}, which is a member of {master}"
    return errors.Problem(message, where, f"put it on {master}, or on a VLAN of it")


def _check(vip: plan.Vip, network: topology.Topology) -> None:
    for link in network.links:
        if vip.link in link.members:
            raise errors.ProblemsError([report_on_member(vip.ip, vip.link, link.name, vip.where)])
        if any(
            route.gateway == literals.address(vip.ip)
            for route in link.kept_routes
            if route.destination is None
        ):
            message = f"the VIP {vip.ip} is the node's gateway"
            raise errors.TalmError(
                message, where=vip.where, hint="pick an address that nothing else on the network has"
            )


def _link_for(ip: literals.Address, network: topology.Topology) -> str:
    containing = [
        (address.network.prefixlen, link.name)
        for link in network.links
        for address in link.carried
        if ip in address.network
    ]
    if containing:
        return max(containing, key=lambda candidate: candidate[0])[1]
    return network.primary.name if network.primary else ""
