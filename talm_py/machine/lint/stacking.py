"""Links on top of links that Talos accepts, and that the kernel then refuses or that carry nothing."""

from collections.abc import Iterator, Mapping

from ... import errors
from ...talos import literals, network
from .. import declarations, link_status, links, model, state

# The id and UDP port of the VXLAN that flannel makes under Talos.
_FLANNEL_ID, _FLANNEL_PORT = 1, 4789


def find_faults(machine: model.Machine) -> Iterator[errors.Problem]:
    """Report each link that the kernel will not make or bring up."""
    for link in (link for link in machine.links.values() if link.parent):
        parent, rival = machine.links.get(link.parent), links.find_rival(link, machine.links)
        if circle := _find_circle([link.name], machine.links):
            if link.name == min(name for name in circle if machine.links[name].parent):
                message = f"these links stand on each other in a circle: {' on '.join(circle)}"
                yield _problem(link, "parent", message, "give it a parent that does not depend on it")
        elif rival:
            yield _report_rival(link, rival)
        elif link.kind == "macvlan" and parent and parent.kind == "macvlan":
            message = f"the kernel moves {link.name} from the MacVLAN {parent.name} to {parent.parent}"
            message += ", so Talos keeps making it anew"
            yield _problem(link, "parent", message, f"make {parent.parent} its parent")
        elif link.mac and link_status.has_parents_mac(link, machine.network.links.get(link.parent, {})):
            message = f"{link.name} has the MAC address of its parent, so the kernel does not bring it up"
            yield _problem(link, "hardwareAddr", message, "give it an address of its own")
    for guest in declarations.list_guest_links(machine.config):
        if master := links.find_port_master(machine.link_name(guest.text), machine.links):
            message = f"a virtual machine cannot attach to {guest.text}, which is a member of {master.name}"
            yield errors.Problem(message, guest.where, f"attach it to {master.name}")


def _find_circle(path: list[str], configured: Mapping[str, links.Link]) -> list[str]:
    """Follow parents and members back to the start of `path`."""
    link = configured.get(path[-1])
    for lower in filter(None, [link.parent, *link.members] if link else ()):
        if lower == path[0]:
            return [*path, lower]
        if lower not in path and (found := _find_circle([*path, lower], configured)):
            return found
    return []


def _report_rival(link: links.Link, rival: links.Link) -> errors.Problem:
    if rival.kind == "vxlan":
        message = f"{link.name} has the id and port of {rival.name}, and the kernel makes only one of them"
        return _problem(link, "id", message, "give each VXLAN an `id` or a `port` of its own")
    if rival.kind == "macvlan":
        message = f"{rival.name} and {link.name} share {link.parent}, and one in mode passthru must be alone"
        return _problem(link, "parent", message, "use `mode: bridge`")
    message = (
        f"{link.parent} cannot be both the parent of the MacVLAN {link.name} and a member of {rival.name}"
    )
    return _problem(link, "parent", message, f"make {rival.name} the parent")


def find_warnings(machine: model.Machine) -> Iterator[errors.Problem]:
    """Warn of child links that come up and do not work as meant, and of addresses that a link's filter cuts off."""
    for link in (link for link in machine.links.values() if link.kind in network.CHILD_LINKS):
        found = [_report_mtu(machine, link), _report_idle_parent(machine, link)]
        if link.kind == "vxlan":
            found += [report_closed_port(machine, link), _report_flannel(machine, link)]
            found.append(report_no_source(machine, link) if _knows_addresses(machine) else None)
        yield from filter(None, found)
    for name, link_filter in machine.link_filters.items():
        ips = [str(each.prefix.ip) for each in machine.links[name].addresses] if name in machine.links else []
        ips += [str(vip.ip) for vip in machine.vips if vip.link == name]
        ips += [ip for ip, home in machine.network.ips.items() if home == name]
        yield from filter(None, map(link_filter.report, dict.fromkeys(ips)))


def _knows_addresses(machine: model.Machine) -> bool:
    return machine.links_are_known or not any(link.dhcp for link in machine.links.values())


def _report_mtu(machine: model.Machine, link: links.Link) -> errors.Problem | None:
    stated = machine.links[link.parent].mtu if link.parent in machine.links else 0
    parents = machine.network.links.get(link.parent, {}).get("mtu") or stated
    if not parents or link.mtu <= parents - link.overhead:
        return None
    message = f"the kernel refuses the MTU {link.mtu} for {link.name}, as {link.parent} has {parents}"
    return _problem(link, "mtu", message, f"use at most {parents - link.overhead}, or raise the parent's")


def _report_idle_parent(machine: model.Machine, link: links.Link) -> errors.Problem | None:
    parent = machine.links.get(link.parent)
    if link.setting("group") and (master := links.find_port_master(link.parent, machine.links)):
        message = (
            f"{link.name} hears nothing of its group on {link.parent}, which is a member of {master.name}"
        )
        return _problem(link, "parent", message, f"make {master.name} the parent")
    if link.setting("mode") == "passthru" and parent and (parent.addresses or parent.dhcp):
        message = f"{link.name} takes all traffic of {parent.name}, whose own addresses then do not work"
        return _problem(link, "mode", message, f"move them to {link.name}, or use `mode: bridge`")
    return None


def report_no_source(machine: model.Machine, tunnel: links.Link) -> errors.Problem | None:
    """Report a VXLAN whose `local` address the machine does not have."""
    if not (local := tunnel.setting("local")):
        return None
    own = {address.prefix.ip for link in machine.links.values() for address in link.addresses}
    own |= {vip.ip for vip in machine.vips}
    own |= {literals.address(state.ip_of(each)) for each in machine.network.addresses.values()}
    if literals.address(local) in own:
        return None
    message = f"{tunnel.name} sends from {local}, which is no address of the node"
    return _problem(tunnel, "local", message, f"put that address on {tunnel.parent}, or correct `local`")


def report_no_underlay(machine: model.Machine, tunnel: links.Link) -> errors.Problem | None:
    """Report a VXLAN that cannot work, though it shows a carrier.

    Only its multicast group is tied to its parent. All else goes by the routes, from its `local` address.
    """
    found, local = machine.network, tunnel.setting("local")
    if state.carries(tunnel.parent, found.links) or (local and str(literals.address(local)) in found.ips):
        return None
    if not (local or tunnel.setting("group")) and state.is_port(found.links.get(tunnel.parent, {})):
        return None
    master = links.find_port_master(tunnel.parent, machine.links)
    why = f"is a member of {master.name}" if master else "would carry nothing"
    hint = f"make {master.name} the parent" if master else f"check {tunnel.parent} and its cable"
    return _problem(tunnel, "parent", f"the parent of {tunnel.name}, {tunnel.parent}, {why}", hint)


def report_closed_port(machine: model.Machine, tunnel: links.Link) -> errors.Problem | None:
    """Report a VXLAN whose packets the firewall lets nobody send."""
    wall, port = machine.firewall, tunnel.setting("port")
    if not wall.filters or wall.sources(port, "udp", tunnel.ip_version):
        return None
    return errors.Problem(
        f"the firewall closes port {port}/udp, which {tunnel.name} needs", *wall.blame(port, "udp")
    )


def _report_flannel(machine: model.Machine, tunnel: links.Link) -> errors.Problem | None:
    flannel = machine.config.body("KubeFlannelCNIConfig")
    taken = _FLANNEL_ID, flannel.get("backendPort") or _FLANNEL_PORT
    has_vxlan = machine.runs_flannel and flannel.text("backendType") in ("", "vxlan")
    if not has_vxlan or (tunnel.setting("id"), tunnel.setting("port")) != taken:
        return None
    message = f"{tunnel.name} has the id and port of flannel's VXLAN, and the kernel makes only one of them"
    return _problem(tunnel, "id", message, "use another `id`")


def _problem(link: links.Link, key: str, message: str, hint: str) -> errors.Problem:
    origin = next(
        (each.origin for each in reversed(link.entries) if each.kind == link.kind), link.entries[-1].origin
    )
    return errors.Problem(message, (origin.find(key) or origin).where, hint)
