"""Addresses, gateways and subnets that do not fit together."""

import contextlib
import ipaddress
import itertools
from typing import NamedTuple

from ...talos import literals, network, superseded
from ...talos.validation import fields
from .. import addresses, links, model, names, subnets


class _Subnet(NamedTuple):
    """`field` is not set for a subnet that Talos assumes."""

    network: literals.Network
    field: fields.Field


def check(findings: fields.Findings, machine: model.Machine) -> None:
    """Add the warnings about addresses, gateways and subnets to `findings`."""
    _prefixes(findings, machine)
    _gateways(findings, machine)
    _overlaps(findings, machine)
    _default_dhcp(findings, machine)
    _described_twice(findings, machine)


def _prefixes(findings: fields.Findings, machine: model.Machine) -> None:
    for link in machine.links.values():
        for address in link.addresses:
            if "/" not in address.origin.text:
                length = address.prefix.max_prefixlen
                findings.locate(address.origin).warn(
                    f"has no prefix length, so Talos takes /{length} and reaches no neighbour",
                    "write it as in 192.0.2.4/24",
                )


def _gateways(findings: fields.Findings, machine: model.Machine) -> None:
    configured = machine.links.values()
    reachable = [address.prefix.network for link in configured for address in link.addresses]
    direct = (route for link in configured for route in link.routes if not route.gateway)
    reachable += [route.destination for route in direct if route.destination]
    for link in configured:
        for route in link.routes:
            gateway = route.gateway
            if gateway is None or any(gateway in subnet for subnet in reachable):
                continue
            if not _may_learn_subnet(link, gateway, machine):
                findings.locate(route.origin)["gateway"].warn(
                    "is outside every subnet of the node, so the kernel refuses the route",
                    "check the address's prefix length, or add a route with no gateway to the gateway itself",
                )


def _may_learn_subnet(link: links.Link, gateway: literals.Address, machine: model.Machine) -> bool:
    """Whether DHCP or a router's advertisement may bring the gateway in reach."""
    # A link that the facts do not identify may be any other.
    same = [
        other
        for other in machine.links.values()
        if other is link or names.is_unknown(other.name) or names.is_unknown(link.name)
    ]
    if any(gateway.version in other.dhcp for other in same):
        return True
    is_fixed = any(address.prefix.version == 6 for other in same for address in other.addresses)
    return gateway.version == 6 and (gateway.is_link_local or not is_fixed)


def _subnets(listed: fields.Field, mark: str = "") -> list[_Subnet]:
    found = []
    for item in listed:
        with contextlib.suppress(ValueError):
            if item.text.startswith(mark):
                found.append(_Subnet(literals.prefix(item.text.removeprefix(mark)).network, item))
    return found


def _setting(findings: fields.Findings, path: str) -> fields.Field:
    """The field that holds a setting, or else the first that could."""
    places = [place for place in superseded.all_places(path) if findings.config.find(place.kind)]
    found = [findings.document(place.kind)[place.path] for place in places] or [findings.legacy[path]]
    return next(filter(None, found), found[0])


def _cluster_subnets(findings: fields.Findings, key: str) -> list[_Subnet]:
    listed = _setting(findings, f"cluster.network.{key}")
    return (
        _subnets(listed) if listed else [_Subnet(ipaddress.ip_network(subnets.CLUSTER_DEFAULTS[key]), listed)]
    )


def _overlap(one: literals.Network, other: literals.Network) -> bool:
    return one.network_address in other or other.network_address in one


def _overlaps(findings: fields.Findings, machine: model.Machine) -> None:
    pods, services = (_cluster_subnets(findings, key) for key in subnets.CLUSTER_DEFAULTS)
    for service, pod in itertools.product(services, pods):
        if _overlap(service.network, pod.network):
            _warn_of_overlap(service.field, pod.field)
    own = [address for link in machine.links.values() for address in link.addresses]
    filters = _setting(findings, "machine.kubelet.nodeIP.validSubnets")
    excluded = [subnet.network for subnet in _subnets(filters, "!")]
    for inner in (*pods, *services):
        culprits = [
            findings.locate(address.origin)
            for address in own
            if _overlap(address.prefix.network, inner.network)
        ]
        # A node on DHCP shows its subnet only in the kubelet's filter.
        culprits = culprits or [
            subnet.field
            for subnet in _subnets(filters)
            if subnet.network.prefixlen
            and _overlap(subnet.network, inner.network)
            and addresses.ip_set([subnet.network], excluded) & addresses.ip_set([inner.network])
        ]
        for culprit in culprits:
            _warn_of_overlap(culprit, inner.field)


def _warn_of_overlap(one: fields.Field, other: fields.Field) -> None:
    place = f" ({other.written})" if other.present and other.written and one.written else ""
    assumed = "" if other.present else "Talos's default for "
    one.warn(
        f"overlaps {assumed}{other}{place}", "pods, services and nodes each need subnets of their own", other
    )


def _default_dhcp(findings: fields.Findings, machine: model.Machine) -> None:
    wired = [link for link in machine.links.values() if link.kind not in ("dummy", "wireguard", "veth")]
    if not machine.default_dhcp and not any(link.addresses or link.dhcp for link in wired):
        findings.documents(*network.LINK_KINDS)[0].warn(
            "turns the default DHCP off on every link, and no link to the network has an address",
            "add a DHCPv4Config document for the link that reaches the node",
        )


def _described_twice(findings: fields.Findings, machine: model.Machine) -> None:
    for link in machine.links.values():
        legacy = [entry for entry in link.entries if not entry.is_document]
        documents = [entry for entry in link.entries if entry.origin.text("kind") in network.LINK_KINDS]
        for document in documents if legacy else ():
            device = findings.locate(legacy[0].origin)
            findings.locate(document.origin).warn(
                f"describes the same link as {device} ({device.where})",
                "Talos applies both; keep one of them",
            )
