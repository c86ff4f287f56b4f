"""What Talos accepts and can never work: a gateway or VIP that is the node itself, a subnet that it is not in."""

import ipaddress
from collections.abc import Iterator

from ... import errors
from ...talos import literals
from .. import model, state, subnets
from . import stacking

# These give a node addresses that no link document shows.
_OTHER_SOURCES = ("ExtensionServiceConfig", "SideroLinkConfig")
_MESH_VPNS = ipaddress.IPv4Network("100.64.0.0/10")


def find(machine: model.Machine) -> list[errors.Problem]:
    """Report each fault. Without facts, only those that the config alone shows."""
    return [*_own_addresses(machine), *_empty_subnets(machine), *stacking.find_faults(machine)]


def _own_addresses(machine: model.Machine) -> Iterator[errors.Problem]:
    links = machine.links.values()
    own = {address.prefix.ip for link in links for address in link.addresses} | _leases(machine)
    vips = {vip.ip: vip for vip in machine.vips}
    for route in (route for link in links for route in link.routes if route.destination is None):
        if route.gateway in own or route.gateway in vips:
            what = "own address" if route.gateway in own else "VIP"
            message = f"the gateway {route.gateway} is the node's {what}"
            yield errors.Problem(message, route.origin.entries["gateway"].where, "use the router's address")
    for ip in vips.keys() & own:
        hint = "a VIP moves between nodes, so it must be an address that none of them has"
        yield errors.Problem(f"the VIP {ip} is the node's own address", vips[ip].origin.where, hint)


def _leases(machine: model.Machine) -> set[literals.Address]:
    """A single address beside a lease may be the VIP, which the node happens to hold."""
    if not (machine.facts and any(link.dhcp for link in machine.links.values())):
        return set()
    held = (literals.prefix(each["address"]) for each in machine.network.addresses.values())
    return {address.ip for address in held if address.network.num_addresses > 1}


def _empty_subnets(machine: model.Machine) -> Iterator[errors.Problem]:
    filters = {"the kubelet": machine.node_subnets}
    if machine.config.is_controlplane:
        filters["etcd"] = subnets.read(machine.config, "cluster.etcd.advertisedSubnets")
    stated = [address.prefix.ip for link in machine.links.values() for address in link.addresses]
    for service, wanted in filters.items():
        if not wanted.origin or any(map(wanted.admit, stated)) or _may_get_more(machine, wanted):
            continue
        found = [literals.address(ip) for ip in machine.network.ips] if machine.facts else stated
        if found and not any(map(wanted.admit, found)):
            listed = ", ".join(map(str, wanted.subnets)) or "the subnets that are left"
            message = f"the node has no address in {listed}, so {service} would never start"
            hint = f"it has {', '.join(map(str, found[:4]))}; correct `advertisedSubnets`, or add the address"
            yield errors.Problem(message, wanted.origin.where, hint)


def _may_get_more(machine: model.Machine, wanted: subnets.Filter) -> bool:
    """Whether the node may get an address that neither the config nor the facts show."""
    if not machine.links_are_known or machine.has_kubespan or machine.config.all(*_OTHER_SOURCES):
        return True
    network = machine.network
    connected = {name for name in machine.links if state.has_carrier(network.links.get(name, {}))}
    leasing = {name for name in connected if machine.links[name].dhcp and machine.links[name].entries}
    made = {name for name in connected if machine.links[name].is_made}
    return bool(leasing - set(network.ips.values())) or any(
        subnet.network_address in _MESH_VPNS
        or (subnet.version == 6 and bool(made))  # routers may advertise on a new link
        for subnet in wanted.subnets
    )
