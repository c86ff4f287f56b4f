"""The same topology as `machine.network.interfaces`, for contracts before v1.12."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from .. import errors
from ..machine import bonds
from ..talos import contract as contracts
from ..talos import literals, network
from . import identity, plan, topology

Entry = dict[str, Any]

_NEWER = "pin talosVersion to v1.12 or later"


class Interfaces:
    """Lays a topology out as `machine.network.interfaces`."""

    def __init__(
        self, found: topology.Topology, pins: Mapping[str, identity.Pin], contract: contracts.Contract
    ) -> None:
        self._links = {link.name: link for link in found.links}
        self._primary = found.primary.name if found.primary else ""
        self._pins, self._contract = pins, contract

    def name(self, name: str) -> str:
        """Return the name that a link has under v1alpha1, where a VLAN cannot choose its own."""
        link = self._links.get(name)
        return (
            network.legacy_vlan_name(self.name(link.parent), link.vlan_id) if link and link.parent else name
        )

    def rebuild(self) -> list[Entry]:
        """Write an entry for each link, with its VLANs inside it."""
        entries = {name: self._entry(link) for name, link in self._links.items() if link.kind != "vlan"}
        for link in sorted(self._links.values(), key=lambda link: link.vlan_id):
            if link.vlan_mode:
                raise errors.TalmError(
                    f"v1alpha1 cannot describe the 802.1ad VLAN `{link.name}`", hint=_NEWER
                )
            if link.kind == "vlan":
                parent = entries.setdefault(link.parent, self._head(link.parent))
                parent.setdefault("vlans", []).append({"vlanId": link.vlan_id, **_addressing(link)})
            for port in link.members if link.kind == "bridge" else ():
                if port in self._pins:
                    entries.setdefault(port, self._head(port))["bridgePort"] = {"master": link.name}
            for member in link.members:
                self._check_member(member, link)
        return [entries[name] for name in sorted(entries)]

    def _check_member(self, member: str, master: plan.Link) -> None:
        """A NIC that is declared by its MAC address has no name to list, and neither has a VLAN on it."""
        parent = self._links[member].parent if member in self._links else ""
        is_mixed = master.kind == "bond" and not all(each in self._pins for each in master.members)
        pin = self._pins.get(parent or member)
        if pin and pin.is_declared and (parent or is_mixed):
            message = f"v1alpha1 cannot put `{member}` into `{master.name}`, as {pin.value} is picked by MAC address"
            hint = "name that NIC instead" if parent else "pick all members by name, or all by `mac`"
            raise errors.TalmError(message, hint=f"{hint}; or {_NEWER}")

    def _head(self, name: str) -> Entry:
        return (
            {"deviceSelector": self._pins[name].selector}
            if name in self._pins
            else {"interface": self.name(name)}
        )

    def _entry(self, link: plan.Link) -> Entry:
        entry = self._head(link.name)
        if link.kind == "bond":
            entry["bond"] = self._bond(link)
        elif link.kind == "bridge":
            entry["bridge"] = {
                "interfaces": [self.name(port) for port in link.members if port not in self._pins]
            }
            if link.stp is not None:
                entry["bridge"]["stp"] = {"enabled": link.stp}
            if link.vlan_filtering is not None and self._contract.legacy_bridge_vlan_filtering:
                entry["bridge"]["vlan"] = {"vlanFiltering": link.vlan_filtering}
        return entry | _addressing(link)

    def _bond(self, link: plan.Link) -> Entry:
        # v1alpha1 has a key for the ARP targets, but Talos refuses it.
        keys = {new: old for new, old in network.legacy_keys("bond").items() if new != "arpIpTargets"}
        if lost := [key for key in link.bond if key not in keys]:
            raise errors.TalmError(
                f"v1alpha1 cannot describe {', '.join(lost)} of `{link.name}`", hint=_NEWER
            )
        bond: Entry = {"interfaces": [self.name(member) for member in link.members]}
        if all(member in self._pins for member in link.members):
            bond = {"deviceSelectors": [self._pins[member].selector for member in link.members]}
        bond |= {keys[key]: value for key, value in link.bond.items()}
        if bond.get("mode") != bonds.LACP:
            bond.pop("lacpRate", None)  # reported for every mode, accepted for this one
        return bond | ({"primary": link.primary_member} if link.primary_member else {})

    def with_vips(self, entries: list[Entry], vips: list[plan.Vip], *, copied: bool) -> list[Entry]:
        """Return the entries with each VIP on its link. `copied` entries are the node's own, and take few changes."""
        entries = copy.deepcopy(entries)
        for vip in vips:
            holder = next(
                (item for name, item in self._holders(entries) if name == self.name(vip.link)), None
            )
            held = (holder or {}).get("vip", {}).get("ip")
            if held and same_ip(held, vip.ip):
                continue
            fault = ""
            if held:
                fault = f"`{vip.link}` already holds the VIP {held}"
            elif vip.link == self._primary and not vip.floating:
                fault = f"`{vip.link}` is the primary link, whose one VIP is `floatingIP`"
            elif copied and holder is not None and vip.link != self._primary:
                fault = f"`{vip.link}` is in the node's running interfaces, which are copied as they are"
            if fault:
                hint = f"use another link, or {_NEWER}"
                raise errors.TalmError(f"cannot place the VIP {vip.ip}: {fault}", where=vip.where, hint=hint)
            if holder is None:
                entries.append(holder := self._head(vip.link))
            holder["vip"] = {"ip": vip.ip}
        return entries

    def _holders(self, entries: list[Entry]) -> Iterator[tuple[str, Entry]]:
        for entry in entries:
            pinned = (name for name, pin in self._pins.items() if pin.selector == entry.get("deviceSelector"))
            name = entry.get("interface") or next(pinned, "")
            yield name, entry
            yield from (
                (network.legacy_vlan_name(name, vlan.get("vlanId", 0)), vlan)
                for vlan in entry.get("vlans", [])
            )


def same_ip(one: str, other: str) -> bool:
    """Tell whether two texts spell one address."""
    try:
        return literals.address(one) == literals.address(other)
    except ValueError:
        return False


def without_vips(entries: list[Entry]) -> list[Entry]:
    """Return the entries less their VIPs. One with a cloud provider's settings stays, as the values cannot state it."""
    stripped = []
    for entry in entries:
        rest = {key: value for key, value in entry.items() if key != "vip" or list(value) != ["ip"]}
        if "vlans" in rest:
            rest["vlans"] = without_vips(rest["vlans"])
        if "vip" not in entry or len(rest) > 1 or "vlanId" in rest:
            stripped.append({key: value for key, value in rest.items() if value != []})
    return stripped


def _addressing(link: plan.Link) -> Entry:
    routes = []
    for route in link.ordered_routes:
        fields = plan.route_fields(route)
        routes.append(
            {"network": fields.pop("destination", "::/0" if route.version == 6 else "0.0.0.0/0"), **fields}
        )
    entry = {
        "addresses": link.addresses,
        "routes": routes,
        "mtu": link.mtu,
        "dhcp": link.dhcp4 or link.dhcp6,
        "dhcpOptions": {"ipv4": link.dhcp4, "ipv6": True} if link.dhcp6 else None,
    }
    return {key: value for key, value in entry.items() if value}
