"""The links that a machine has once the kernel has done what Talos asks, as LinkStatus specs."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..talos import network
from . import addresses, bonds, links, names, selectors, state
from .facts import Spec

# The model does not rely on a node reporting a VXLAN's own addresses, so the simulator leaves them out.
_UNREPORTED = ("local", "group")
_ETHERNET_MTU, _WIREGUARD_MTU = 1500, 1420


class Statuses(NamedTuple):
    """`untouched` are the links that stay as the facts have them, with their addresses and routes."""

    specs: dict[str, Spec]
    untouched: frozenset[str]


def build(
    found: names.Links,
    wanted: links.Wanted,
    aliases: Mapping[str, str],
    earlier_mtus: Mapping[str, int],
    *,
    default_dhcp: bool,
) -> Statuses:
    """Make and change the links that were `found`, as `wanted` says."""
    configured = {name for name, link in wanted.links.items() if not link.has_default_dhcp}

    def stays(name: str) -> bool:
        if not state.is_managed(name, found):
            return name not in configured
        stack = state.stack_below(state.master_of(name, found) or name, found)
        return default_dhcp and not stack & (configured | wanted.ignored)

    untouched = frozenset(filter(stays, found))
    specs = {}
    for name, spec in _Kernel(found, wanted.links, earlier_mtus).build(untouched).items():
        alias = {"alias": aliases[name]} if name in aliases else {}
        specs[name] = alias | {key: value for key, value in spec.items() if key != "alias"}
    return Statuses(specs, untouched)


class _Kernel:
    def __init__(self, found: names.Links, wanted: Mapping[str, links.Link], mtus: Mapping[str, int]) -> None:
        self._found, self._wanted, self._mtus = found, wanted, mtus
        self._specs: dict[str, Spec] = {}
        self._visited: set[str] = set()
        self._last_index = max((spec.get("index", 0) for spec in found.values()), default=0)

    def build(self, untouched: frozenset[str]) -> dict[str, Spec]:
        self._specs = {name: dict(spec) for name, spec in self._found.items() if name in untouched}
        nics = [name for name, spec in self._found.items() if selectors.is_physical(spec)]
        for name in [*nics, *self._wanted]:
            self._link(name)
        return self._specs

    def _link(self, name: str) -> Spec | None:
        """None for a link that does not come to exist: no such NIC, no parent, or a loop."""
        if name in self._specs or name in self._visited:
            return self._specs.get(name)
        self._visited.add(name)
        want, before = self._wanted.get(name), self._found.get(name)
        mtu = (want.mtu if want else 0) or self._mtus.get(name, 0)
        if before and selectors.is_physical(before):
            spec = names.as_booted(before)
            # Early in each boot Talos brings every NIC up, so a parent needs no entry of its own.
            up = want.up if want else any(name == other.parent for other in self._wanted.values())
            # A NIC that is switched off does not show whether it has a cable.
            carrier = before.get("linkState", state.has_carrier(before)) or not state.is_up(before)
            _set_state(spec, up=up, carrier=carrier)
        elif want and want.is_made:
            if (made := self._make(want, mtu)) is None:
                return None
            spec, mtu = made, 0
        elif before and not state.is_managed(name, self._found):
            spec = dict(before)
        else:
            return None
        self._specs[name] = spec | ({"mtu": mtu} if mtu else {})
        return self._specs[name]

    def _make(self, want: links.Link, mtu: int) -> Spec | None:
        kind = network.LINKS[want.kind]
        parent = self._link(want.parent) if kind.has_parent else None
        if kind.has_parent and (parent is None or links.find_rival(want, self._wanted)):
            return None
        members = [link for link in map(self._link, want.members) if link]
        lower = [parent] if parent else members
        own_mac = "02:" + hashlib.sha256(want.name.encode()).digest()[:5].hex(":")
        is_passthru = want.setting("mode") == "passthru"
        takes_mac = lower and (want.kind not in network.CHILD_LINKS or is_passthru)
        if want.name not in self._found:
            self._last_index += 1
        spec: Spec = {
            "index": self._found[want.name].get("index", 0) if want.name in self._found else self._last_index,
            "type": "nohdr" if want.kind == "wireguard" else "ether",
            "linkIndex": parent.get("index", 0) if parent else 0,
            "hardwareAddr": want.mac or (lower[0].get("hardwareAddr", "") if takes_mac else own_mac),
            "permanentAddr": "",
            "mtu": mtu or (_WIREGUARD_MTU if want.kind == "wireguard" else _ETHERNET_MTU),
            "kind": want.kind,
            "slaveKind": "",
            "driver": kind.driver or kind.name,
        }
        if want.kind != "bond" and lower:
            smallest = min(link.get("mtu", _ETHERNET_MTU) for link in lower) - want.overhead
            spec["mtu"] = min(mtu or smallest, smallest) if parent else mtu or smallest
        follows_lower = (kind.has_parent or kind.has_ports) and want.kind != "vxlan"
        carrier = any(map(state.has_carrier, lower)) or not follows_lower
        up = want.up and not (parent and has_parents_mac(want, parent))
        _set_state(spec, up=up, carrier=carrier, role=["MASTER"] * (want.kind == "bond"))
        if up and want.kind == "vxlan":
            spec["operationalState"] = "unknown"
        for member in members:
            member |= {"masterIndex": spec["index"], "slaveKind": want.kind}
            if want.kind == "bond":
                member |= {"hardwareAddr": spec["hardwareAddr"], "mtu": spec["mtu"]}
                _set_state(member, up=True, carrier=state.has_carrier(member), role=["SLAVE"])
        return spec | _kind_details(want)


def has_parents_mac(link: links.Link, parent: Spec) -> bool:
    """Tell whether a MacVLAN is given its parent's address, with which the kernel does not bring it up."""
    is_same = addresses.spell_mac(link.mac) == parent.get("hardwareAddr")
    return bool(link.mac) and is_same and link.kind == "macvlan" and link.setting("mode") != "passthru"


def _set_state(spec: Spec, *, up: bool, carrier: bool, role: Iterable[str] = ()) -> None:
    live = up and carrier
    flags = ["UP" * up, "BROADCAST", "RUNNING" * live, *role, "MULTICAST", "LOWER_UP" * live]
    spec |= {"flags": ",".join(filter(None, flags)), "operationalState": "up" if live else "down"}
    spec["linkState"] = live


def _kind_details(want: links.Link) -> Spec:
    if want.kind == "vlan":
        return {"vlan": {"vlanID": want.vlan_id, "vlanProtocol": want.settings.get("vlanMode") or "802.1q"}}
    if want.kind == "bond":
        return {"bondMaster": bonds.to_status(want.settings)}
    if (kind := network.LINKS[want.kind]).settings:
        reported = (key for key in kind.settings if key not in _UNREPORTED and want.setting(key))
        return {kind.status_key: {key: want.setting(key) for key in reported}}
    bridge: Spec = {}
    if want.settings.get("stp.enabled"):
        bridge["stp"] = {"enabled": True}
    if want.settings.get("vlan.filtering"):
        bridge["vlan"] = {"filteringEnabled": True}
    return {"bridgeMaster": bridge} if bridge else {}
