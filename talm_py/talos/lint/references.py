"""Bond members, VLAN parents and VIP links that name nothing. Talos never resolves them."""

import re
from collections.abc import Collection

from .. import network
from ..validation import fields

_LINKS_OF_TALOS = ("lo", "kubespan", "siderolink")
_NAMES_IN_HINT = 12


def check(findings: fields.Findings, declared: network.Network, known_links: Collection[str]) -> None:
    names = _names(findings, declared, known_links)
    prefixes = [alias.removesuffix("%d") for alias in declared.aliases if alias.endswith("%d")]
    for reference in _references(findings):
        name = reference.text
        if not name or name in names or name in _LINKS_OF_TALOS:
            continue
        if not any(re.fullmatch(re.escape(prefix) + "[0-9]+", name) for prefix in prefixes):
            shown = sorted(known_links)[:_NAMES_IN_HINT]
            hint = f"the node has {', '.join(shown)}" if shown else None
            reference.warn("names no link that the node has or that the config makes", hint)


def _names(findings: fields.Findings, declared: network.Network, known_links: Collection[str]) -> set[str]:
    """A LinkConfig configures a link and does not make one, so its name proves nothing."""
    names = {*known_links, *declared.aliases}
    names |= {veth["peer.name"].text for veth in findings.documents("VethConfig")}
    for link in declared.links:
        if link.parent_selector:
            names |= {network.legacy_vlan_name(parent, link.vlan_id) for parent in known_links}
        elif link.kind != "link" and link.name != link.origin.text("bridgePort", "master"):
            names.add(link.name)
    return names


def _references(findings: fields.Findings) -> list[fields.Field]:
    found: list[fields.Field] = []
    for master in findings.documents("BondConfig", "BridgeConfig", "VRFConfig"):
        found += master["links"]
    found += [vlan["parent"] for vlan in findings.documents("VLANConfig")]
    found += [vip["link"] for vip in findings.documents(*network.VIP_KINDS)]
    for device in findings.legacy["machine.network.interfaces"]:
        if not device["ignore"]:
            found += [*device["bond.interfaces"], *device["bridge.interfaces"], device["bridgePort.master"]]
            found += [device["interface"]] if device["vlans"] or device["vip"] else []
    return found
