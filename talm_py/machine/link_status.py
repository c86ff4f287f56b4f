"""The links that a machine has once the kernel has done what Talos asks, as LinkStatus specs."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from . import bonds, links, names, selectors, state
from .facts import Spec

_DRIVERS = {"bond": "bonding", "vlan": "802.1Q VLAN Support"}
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
            # Early in each boot Talos brings every NIC up, so a VLAN's parent needs no entry of its own.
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
        parent = self._link(want.parent) if want.kind == "vlan" else None
        if want.kind == "vlan" and parent is None:
            return None
        members = [link for link in map(self._link, want.members) if link]
        lower = [parent] if parent else members
        own_mac = "02:" + hashlib.sha256(want.name.encode()).digest()[:5].hex(":")
        if want.name not in self._found:
            self._last_index += 1
        spec: Spec = {
            "index": self._found[want.name].get("index", 0) if want.name in self._found else self._last_index,
            "type": "nohdr" if want.kind == "wireguard" else "ether",
            "linkIndex": parent.get("index", 0) if parent else 0,
            "hardwareAddr": want.mac or (lower[0].get("hardwareAddr", "") if lower else own_mac),
            "permanentAddr": "",
            "mtu": mtu or (_WIREGUARD_MTU if want.kind == "wireguard" else _ETHERNET_MTU),
            "kind": want.kind,
            "slaveKind": "",
            "driver": _DRIVERS.get(want.kind, want.kind),
        }
        if want.kind != "bond" and lower:
            smallest = min(link.get("mtu", _ETHERNET_MTU) for link in lower)
            spec["mtu"] = min(mtu or smallest, smallest) if parent else mtu or smallest
        carrier = any(map(state.has_carrier, lower)) or want.kind not in state.STACKED_KINDS
        _set_state(spec, up=want.up, carrier=carrier, role=["MASTER"] * (want.kind == "bond"))
        for member in members:
            member |= {"masterIndex": spec["index"], "slaveKind": want.kind}
            if want.kind == "bond":
                member |= {"hardwareAddr": spec["hardwareAddr"], "mtu": spec["mtu"]}
                _set_state(member, up=True, carrier=state.has_carrier(member), role=["SLAVE"])
        return spec | _kind_details(want)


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
    bridge: Spec = {}
    if want.settings.get("stp.enabled"):
        bridge["stp"] = {"enabled": True}
    if want.settings.get("vlan.filtering"):
        bridge["vlan"] = {"filteringEnabled": True}
    return {"bridgeMaster": bridge} if bridge else {}
