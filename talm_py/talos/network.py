"""The links that a config declares, read alike from v1alpha1 interfaces and from link documents."""

import contextlib
import hashlib
import ipaddress
from dataclasses import dataclass, field
from typing import NamedTuple

from ..yamltree import nodes
from . import config as configs
from . import literals

LINK_KINDS = {
    "LinkConfig": "link",
    "BondConfig": "bond",
    "VLANConfig": "vlan",
    "BridgeConfig": "bridge",
    "DummyLinkConfig": "dummy",
    "WireguardConfig": "wireguard",
    "VRFConfig": "vrf",
    "VethConfig": "veth",
}
DHCP_KINDS = ("DHCPv4Config", "DHCPv6Config")
VIP_KINDS = ("Layer2VIPConfig", "HCloudVIPConfig")


class Route(NamedTuple):
    """A default route has no destination."""

    destination: literals.Network | None
    gateway: literals.Address | None
    metric: int
    origin: nodes.Map


@dataclass(kw_only=True)
class Link:
    """A legacy entry picked by `deviceSelector` has a `selector` and no name. Bad addresses are left out."""

    name: str
    origin: nodes.Map
    kind: str = "link"
    selector: nodes.Map | None = None
    members: list[nodes.Scalar] = field(default_factory=list)
    member_selectors: list[nodes.Map] = field(default_factory=list)
    parent: str = ""
    parent_selector: nodes.Map | None = None
    vlan_id: int = 0
    mtu: int = 0
    up: bool = True
    dhcp4: bool = False
    dhcp6: bool = False
    addresses: dict[literals.Interface, nodes.Scalar] = field(default_factory=dict)
    routes: list[Route] = field(default_factory=list)


class Vip(NamedTuple):
    ip: literals.Address
    link: str
    origin: nodes.Map


class Network(NamedTuple):
    """One link may occur in `links` several times: Talos lays the later entries over the earlier."""

    links: list[Link]
    vips: list[Vip]
    # Alias name to its LinkAliasConfig.
    aliases: dict[str, nodes.Map]
    # Any link or DHCP document stops the DHCP that otherwise runs on links nobody configured.
    default_dhcp: bool
    hostname: str
    nameservers: list[str]


def declared(config: configs.Config) -> Network:
    links: list[Link] = []
    vips: list[Vip] = []
    for device in config.legacy.maps("machine", "network", "interfaces"):
        _read_device(device, links, vips)
    documents = config.all(*LINK_KINDS, *DHCP_KINDS)
    links += map(_read_document, documents)
    for document in config.all(*VIP_KINDS):
        _add_vip(document.name, document.body.text("link"), document.body, vips)
    servers = [server.text for server in config.legacy.scalars("machine", "network", "nameservers")]
    servers += [server.text("address") for server in config.body("ResolverConfig").maps("nameservers")]
    hostname = config.body("HostnameConfig").text("hostname")
    return Network(
        links=links,
        vips=vips,
        aliases={document.name: document.body for document in config.all("LinkAliasConfig")},
        default_dhcp=not documents,
        hostname=hostname or config.legacy.text("machine", "network", "hostname"),
        nameservers=servers,
    )


def legacy_vlan_name(parent: str, vlan_id: int) -> str:
    """Talos shortens a long parent's name, as a link name has at most 15 characters."""
    if len(parent) > 10:
        parent = parent[:4] + hashlib.sha256(parent.encode()).hexdigest()[:6]
    return f"{parent}.{vlan_id}"


def _read_document(document: configs.Document) -> Link:
    body = document.body
    link = Link(name=document.name, origin=body, kind=LINK_KINDS.get(document.kind, "link"))
    link.dhcp4, link.dhcp6 = (document.kind == kind for kind in DHCP_KINDS)
    link.members = body.scalars("links")
    link.parent, link.vlan_id = body.text("parent"), body.get("vlanID") or 0
    link.up = body.get("up") is not False
    _read_addressing(link, [item.find("address") for item in body.maps("addresses")], "destination")
    return link


def _read_device(device: nodes.Map, links: list[Link], vips: list[Vip]) -> None:
    link = Link(name=device.text("interface"), origin=device, up=not device.get("ignore"))
    selector = device.find("deviceSelector")
    link.selector = selector if isinstance(selector, nodes.Map) else None
    link.kind = next((kind for kind in ("bond", "bridge", "wireguard") if kind in device.entries), "link")
    link.kind = "dummy" if device.get("dummy") else link.kind
    link.members = device.scalars(link.kind, "interfaces")
    link.member_selectors = device.maps("bond", "deviceSelectors")
    found = [link]
    for vlan in device.maps("vlans"):
        vlan_id = vlan.get("vlanId") or 0
        name = legacy_vlan_name(link.name, vlan_id) if link.name else ""
        found.append(
            Link(
                name=name,
                origin=vlan,
                kind="vlan",
                parent=link.name,
                parent_selector=link.selector,
                vlan_id=vlan_id,
            )
        )
    for each in found:
        entry = each.origin
        _read_addressing(each, [*entry.scalars("addresses"), entry.find("cidr")], "network")
        each.dhcp4 = bool(entry.get("dhcp")) and entry.get("dhcpOptions", "ipv4") is not False
        each.dhcp6 = bool(entry.get("dhcp") and entry.get("dhcpOptions", "ipv6"))
        _add_vip(entry.text("vip", "ip"), each.name, entry, vips)
    links += found
    if isinstance(master := device.find("bridgePort", "master"), nodes.Scalar):
        bridge = Link(name=master.text, origin=device, kind="bridge")
        if link.selector:
            bridge.member_selectors = [link.selector]
        else:
            bridge.members = [nodes.string(link.name, master)]
        links.append(bridge)


def _read_addressing(link: Link, addresses: list[nodes.Node | None], destination_key: str) -> None:
    link.mtu = link.origin.get("mtu") or 0
    for address in addresses:
        if isinstance(address, nodes.Scalar):
            with contextlib.suppress(ValueError):
                text = address.text
                link.addresses[literals.prefix(text) if "/" in text else ipaddress.ip_interface(text)] = (
                    address
                )
    for route in link.origin.maps("routes"):
        with contextlib.suppress(ValueError):
            text, gateway = route.text(destination_key), route.text("gateway")
            destination = literals.prefix(text).network if text else None
            link.routes.append(
                Route(
                    destination=destination if destination and destination.prefixlen else None,
                    gateway=literals.address(gateway) if gateway else None,
                    metric=route.get("metric") or 0,
                    origin=route,
                )
            )


def _add_vip(text: str, link: str, origin: nodes.Map, vips: list[Vip]) -> None:
    with contextlib.suppress(ValueError):
        vips.append(Vip(literals.address(text), link, origin))
