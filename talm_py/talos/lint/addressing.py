"""Addresses, gateways and subnets that do not fit together."""

import contextlib
import ipaddress
import itertools
from typing import NamedTuple

from ...yamltree import nodes
from .. import literals, network
from ..validation import fields

_DEFAULT_SUBNETS = {"podSubnets": "10.244.0.0/16", "serviceSubnets": "10.96.0.0/12"}


class _Subnet(NamedTuple):
    """`field` is not set for a subnet that Talos assumes."""

    network: literals.Network
    field: fields.Field


def check(findings: fields.Findings, declared: network.Network) -> None:
    _prefixes(findings, declared)
    _gateways(findings, declared)
    _overlaps(findings, declared)
    _default_dhcp(findings, declared)
    _described_twice(findings)


def _prefixes(findings: fields.Findings, declared: network.Network) -> None:
    for link in declared.links:
        for address, node in link.addresses.items():
            if "/" not in node.text:
                findings.locate(node).warn(
                    f"has no prefix length, so Talos takes /{address.max_prefixlen} and reaches no neighbour",
                    "write it as in 192.0.2.4/24",
                )


def _gateways(findings: fields.Findings, declared: network.Network) -> None:
    links = declared.links
    addresses = [address for link in links for address in link.addresses]
    on_link = [route.destination for link in links for route in link.routes if not route.gateway]
    reachable = [*(address.network for address in addresses), *filter(None, on_link)]
    for link in links:
        for route in link.routes:
            gateway = route.gateway
            if gateway is None or any(gateway in subnet for subnet in reachable):
                continue
            if not gateway.is_unspecified and not _may_learn_subnet(link, gateway, declared):
                findings.locate(route.origin)["gateway"].warn(
                    "is outside every subnet of the node, so the kernel refuses the route",
                    "check the address's prefix length, or add a route with no gateway to the gateway itself",
                )


def _may_learn_subnet(link: network.Link, gateway: literals.Address, declared: network.Network) -> bool:
    """Whether DHCP or a router's advertisement may bring the gateway in reach."""
    # An entry with a selector, or one by an alias, may be the same link under another name.
    unnamed = ("", *declared.aliases)
    same = [other for other in declared.links if other.name in (link.name, *unnamed) or link.name in unnamed]
    if gateway.version == 4:
        return any(other.dhcp4 for other in same)
    static = any(address.version == 6 for other in same for address in other.addresses)
    return gateway.is_link_local or not static or any(other.dhcp6 for other in same)


def _subnets(listed: fields.Field, mark: str = "") -> list[_Subnet]:
    found = []
    for item in listed:
        with contextlib.suppress(ValueError):
            if item.text.startswith(mark):
                found.append(_Subnet(literals.prefix(item.text.removeprefix(mark)).network, item))
    return found


def _cluster_subnets(findings: fields.Findings, key: str) -> list[_Subnet]:
    document = findings.document("KubeNetworkConfig")
    listed = (document if document.present else findings.legacy["cluster.network"])[key]
    return _subnets(listed) if listed else [_Subnet(ipaddress.ip_network(_DEFAULT_SUBNETS[key]), listed)]


def _overlap(one: literals.Network, other: literals.Network) -> bool:
    return one.network_address in other or other.network_address in one


def _overlaps(findings: fields.Findings, declared: network.Network) -> None:
    pods, services = (_cluster_subnets(findings, key) for key in _DEFAULT_SUBNETS)
    for service, pod in itertools.product(services, pods):
        if _overlap(service.network, pod.network):
            _warn_of_overlap(service.field, pod.field)
    own: list[tuple[literals.Network, nodes.Node]] = [
        (address.network, node) for link in declared.links for address, node in link.addresses.items()
    ]
    filters = findings.document("KubeNodeConfig")["nodeIP.validSubnets"]
    filters = filters or findings.legacy["machine.kubelet.nodeIP.validSubnets"]
    excluded = [subnet.network for subnet in _subnets(filters, "!")]
    for inner in (*pods, *services):
        culprits = [findings.locate(node) for subnet, node in own if _overlap(subnet, inner.network)]
        # A node on DHCP shows its subnet only in the kubelet's filter.
        if not culprits and not any(_overlap(subnet, inner.network) for subnet in excluded):
            chosen = [subnet for subnet in _subnets(filters) if subnet.network.prefixlen]
            culprits = [subnet.field for subnet in chosen if _overlap(subnet.network, inner.network)]
        for culprit in culprits:
            _warn_of_overlap(culprit, inner.field)


def _warn_of_overlap(one: fields.Field, other: fields.Field) -> None:
    place = f" ({other.written})" if other.present and other.written and one.written else ""
    assumed = "" if other.present else "Talos's default for "
    one.warn(
        f"overlaps {assumed}{other}{place}", "pods, services and nodes each need subnets of their own", other
    )


def _default_dhcp(findings: fields.Findings, declared: network.Network) -> None:
    wired = [link for link in declared.links if link.kind not in ("dummy", "wireguard", "veth")]
    if not declared.default_dhcp and not any(link.addresses or link.dhcp4 or link.dhcp6 for link in wired):
        findings.documents(*network.LINK_KINDS)[0].warn(
            "turns the default DHCP off on every link, and no link to the network has an address",
            "add a DHCPv4Config document for the link that reaches the node",
        )


def _described_twice(findings: fields.Findings) -> None:
    devices = {device["interface"].text: device for device in findings.legacy["machine.network.interfaces"]}
    for document in findings.documents(*network.LINK_KINDS) if devices else ():
        if device := devices.get(document["name"].text):
            hint = "Talos applies both; keep one of them"
            document.warn(f"describes the same link as {device} ({device.where})", hint)
