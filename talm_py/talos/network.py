"""The kinds of network document, and what the link settings of v1alpha1 are called in them."""

import functools
import hashlib

from . import superseded

INTERFACES = "machine.network.interfaces"
# The kind of link that each document makes. A LinkConfig makes none: it configures one that exists.
EXISTING = "link"
LINK_KINDS = {
    "LinkConfig": EXISTING,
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
