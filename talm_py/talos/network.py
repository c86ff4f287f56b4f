"""The kinds of network document, and what the link settings of v1alpha1 are called in them."""

import functools
import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from . import superseded

INTERFACES = "machine.network.interfaces"
# A LinkConfig makes no link: it configures one that exists.
EXISTING = "link"


class LinkKind(NamedTuple):
    """A kind of link. `name` is the kernel's, and `status_key` holds its settings in a LinkStatus.

    A kind with `settings` is a child link: a parent and these few keys, here with their defaults, say all of it.
    CNIs make such links too, so only a config tells which of them are Talos's.
    """

    name: str
    document: str
    since: str = "v1.12"
    has_parent: bool = False
    has_ports: bool = False  # it takes all traffic of its members
    status_key: str = ""
    driver: str = ""  # where that is not its name
    settings: Mapping[str, object] = {}

    @property
    def title(self) -> str:
        return self.document.removesuffix("Config")


LINKS = {
    kind.name: kind
    for kind in (
        LinkKind(EXISTING, "LinkConfig"),
        LinkKind("bond", "BondConfig", has_ports=True, status_key="bondMaster", driver="bonding"),
        LinkKind("vlan", "VLANConfig", has_parent=True, status_key="vlan", driver="802.1Q VLAN Support"),
        LinkKind("bridge", "BridgeConfig", has_ports=True, status_key="bridgeMaster"),
        LinkKind("dummy", "DummyLinkConfig"),
        LinkKind("wireguard", "WireguardConfig"),
        LinkKind("vrf", "VRFConfig", "v1.13"),
        LinkKind("veth", "VethConfig", "v1.14"),
        LinkKind(
            "macvlan",
            "MacVLANConfig",
            "v1.15",
            has_parent=True,
            status_key="macvlan",
            settings={"mode": "bridge"},
        ),
        LinkKind(
            "vxlan",
            "VXLANConfig",
            "v1.15",
            has_parent=True,
            status_key="vxlan",
            settings={"id": 0, "local": "", "group": "", "port": 4789, "learning": True},
        ),
    )
}
# The kind of link that each document makes.
LINK_KINDS = {kind.document: kind.name for kind in LINKS.values()}
WITH_PARENT = tuple(kind.name for kind in LINKS.values() if kind.has_parent)
WITH_PORTS = tuple(kind.name for kind in LINKS.values() if kind.has_ports)
CHILD_LINKS = tuple(kind.name for kind in LINKS.values() if kind.settings)
DHCP_KINDS = ("DHCPv4Config", "DHCPv6Config")
VIP_KINDS = ("Layer2VIPConfig", "HCloudVIPConfig")
ALIAS_KIND = "LinkAliasConfig"
KINDS = (*LINK_KINDS, *DHCP_KINDS, *VIP_KINDS, ALIAS_KIND)
# The keys of a v1alpha1 interface that make a link, and the document that took over each.
SECTIONS = {
    made: kind for kind, made in LINK_KINDS.items() if made in ("bond", "bridge", "wireguard", "dummy")
}


@functools.cache
def document_keys(section: str) -> dict[str, str]:
    """Map the keys in a section of a v1alpha1 interface to those of its document, as `mode` to `bondMode`.

    `section` is `bond`, `bridge`, `wireguard` or `routes[]`. A key that no such document has is left out.
    """
    prefix, kind = f"{INTERFACES}[].{section}.", SECTIONS.get(section, "LinkConfig")
    return {
        row.v1alpha1_path.removeprefix(prefix): row.target_path.removeprefix(f"{section}.")
        for row in superseded.rows()
        if row.v1alpha1_path.startswith(prefix) and row.kind == kind
    }


@functools.cache
def legacy_keys(section: str) -> dict[str, str]:
    """Map a document's keys back to those of the v1alpha1 section."""
    return {new: old for old, new in document_keys(section).items()}


def legacy_vlan_name(parent: str, vlan_id: int) -> str:
    """Name a v1alpha1 VLAN. Talos shortens a long parent's name, as a link name has at most 15 characters."""
    if len(parent) > 10:
        parent = parent[:4] + hashlib.sha256(parent.encode()).hexdigest()[:6]
    return f"{parent}.{vlan_id}"
