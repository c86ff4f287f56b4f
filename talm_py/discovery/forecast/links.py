"""The links that a machine has under a config."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ...talos import network
from ...yamltree import nodes
from . import selectors

Spec = selectors.Spec

_STACKED = ("bond", "bridge", "vlan")
_DRIVERS = {"bond": "bonding", "vlan": "802.1Q VLAN Support"}
_BOND_DEFAULTS: Spec = {
    "mode": "balance-rr",
    "xmitHashPolicy": "layer2",
    "lacpRate": "slow",
    "arpValidate": "none",
    "arpAllTargets": "any",
    "primaryReselect": "always",
    "failOverMac": "none",
    "resendIgmp": 1,
    "lpInterval": 1,
    "packetsPerSlave": 1,
    "numPeerNotif": 1,
    "tlbLogicalLb": 1,
    "useCarrier": True,
    "adLacpActive": "on",
    "missedMax": 2,
}
# Where a config's name for a bond setting is not the status's.
_BOND_NAMES = {
    "bondMode": "mode",
    "adLACPActive": "adLacpActive",
    "resendIGMP": "resendIgmp",
    "tlbDynamicLb": "tlbLogicalLb",
    "peerNotifDelay": "peerNotifyDelay",
}
_BOND_EXTRAS = (
    *("adSelect", "miimon", "updelay", "downdelay", "arpInterval", "minLinks", "allSlavesActive"),
    *("adActorSysPrio", "adUserPortKey", "peerNotifyDelay", "arpIpTargets", "nsIp6Targets"),
)


@dataclass
class Wanted:
    """All that a config says about one link, under the kernel's names."""

    entries: list[network.Link] = field(default_factory=list)
    kind: str = "link"
    origin: nodes.Map | None = None  # the entry that gave it its kind
    parent: str = ""
    vlan_id: int = 0
    members: list[str] = field(default_factory=list)

    @property
    def mtu(self) -> int:
        return next((entry.mtu for entry in reversed(self.entries) if entry.mtu), 0)

    @property
    def up(self) -> bool:
        return all(entry.up for entry in self.entries)


@dataclass(frozen=True)
class Links:
    specs: dict[str, Spec]
    wanted: dict[str, Wanted]
    untouched: frozenset[str]  # as in the facts, with their addresses and routes
    names: dict[str, str]  # aliases and alternative names


def build(found: Mapping[str, Spec], declared: network.Network, mtus: Mapping[str, int]) -> Links:
    """`mtus` were set earlier in this boot: Talos never puts an MTU back."""
    aliases = _aliases(found, declared)
    names = {other: name for name, spec in found.items() for other in spec.get("altNames") or []}
    names |= {alias: name for name, alias in aliases.items()}
    visible: Mapping[str, Spec] = {n: _bare(spec) for n, spec in found.items() if selectors.physical(spec)}
    # Legacy selectors see every link, so one can also match the bond or VLAN that took a NIC's MAC.
    for _ in range(2):
        wanted = _wanted(declared, visible, names)
        untouched = frozenset(name for name in found if _stays(name, found, wanted, declared.default_dhcp))
        visible = _Builder(found, wanted, mtus).build(untouched)
    specs = {name: {key: spec[key] for key in spec if key != "alias"} for name, spec in visible.items()}
    for name, alias in aliases.items():
        specs[name] = {"alias": alias, **specs[name]}
    return Links(specs, {name: want for name, want in wanted.items() if name in specs}, untouched, names)


def is_up(spec: Spec) -> bool:
    return "UP" in str(spec.get("flags", "UP")).split(",")


def has_carrier(spec: Spec) -> bool:
    return is_up(spec) and spec.get("operationalState") not in ("down", "lowerLayerDown")


def _aliases(found: Mapping[str, Spec], declared: network.Network) -> dict[str, str]:
    given: dict[str, str] = {}
    for alias, body in declared.aliases.items():
        matched = selectors.cel_links(body.text("selector", "match"), found)
        if len(matched) == 1 or "%d" in alias:
            free = [name for name in matched if name not in given]
            given |= {name: alias.replace("%d", str(number)) for number, name in enumerate(free)}
    return given


def _wanted(
    declared: network.Network, visible: Mapping[str, Spec], names: dict[str, str]
) -> dict[str, Wanted]:
    wanted: dict[str, Wanted] = {}
    for entry in declared.links:
        if entry.parent_selector:
            parents = selectors.legacy_links(entry.parent_selector, visible)
            places = [(network.legacy_vlan_name(parent, entry.vlan_id), parent) for parent in parents]
        elif entry.selector:
            places = [(name, "") for name in selectors.legacy_links(entry.selector, visible)]
        else:
            places = [(names.get(entry.name, entry.name), names.get(entry.parent, entry.parent))]
        members = [names.get(member.text, member.text) for member in entry.members]
        for selector in entry.member_selectors:
            members += selectors.legacy_links(selector, visible)
        if entry.member_selectors and not members:
            continue
        for name, parent in places:
            want = wanted.setdefault(name, Wanted())
            want.entries.append(entry)
            want.members += [member for member in members if member != name]
            if entry.kind != "link" and (want.origin is None or "bridgePort" not in entry.origin.entries):
                want.kind, want.origin, want.parent, want.vlan_id = (
                    entry.kind,
                    entry.origin,
                    parent,
                    entry.vlan_id,
                )
    for want in list(wanted.values()):
        for member in want.members:
            wanted.setdefault(member, Wanted())
    return wanted


def _below(name: str, found: Mapping[str, Spec]) -> set[str]:
    """A link of the facts, and all that it is stacked on."""
    stack, waiting = set(), [name]
    while waiting:
        stack.add(current := waiting.pop())
        index, parent = found[current].get("index"), found[current].get("linkIndex")
        for other, spec in found.items():
            member = index and spec.get("masterIndex") == index
            carrier = found[current].get("kind") == "vlan" and spec.get("index") == parent
            if (member or carrier) and other not in stack:
                waiting.append(other)
    return stack


def is_managed(name: str, found: Mapping[str, Spec]) -> bool:
    """A NIC or something stacked on one. The rest belongs to the kernel, the CNI or a tunnel."""
    stacked = found[name].get("kind") in _STACKED or selectors.physical(found[name])
    return stacked and any(selectors.physical(found[other]) for other in _below(name, found))


def _stays(name: str, found: Mapping[str, Spec], wanted: dict[str, Wanted], default_dhcp: bool) -> bool:
    if not is_managed(name, found):
        return name not in wanted
    index = found[name].get("masterIndex")
    master = next((other for other, spec in found.items() if index and spec.get("index") == index), name)
    return default_dhcp and not (_below(master, found) & wanted.keys())


def _bare(spec: Spec) -> Spec:
    """A NIC as the kernel finds it."""
    bare = {key: value for key, value in spec.items() if key != "masterIndex"}
    return bare | {"slaveKind": "", "hardwareAddr": spec.get("permanentAddr") or spec.get("hardwareAddr", "")}


def _set_state(spec: Spec, *, up: bool, carrier: bool, role: Iterable[str] = ()) -> None:
    live = up and carrier
    flags = ["UP" * up, "BROADCAST", "RUNNING" * live, *role, "MULTICAST", "LOWER_UP" * live]
    spec |= {"flags": ",".join(filter(None, flags)), "operationalState": "up" if live else "down"}
    spec["linkState"] = live


class _Builder:
    def __init__(self, found: Mapping[str, Spec], wanted: dict[str, Wanted], mtus: Mapping[str, int]) -> None:
        self.found, self.wanted, self.mtus = found, wanted, mtus
        self.specs: dict[str, Spec] = {}
        self.visited: set[str] = set()
        self.last_index = max((spec.get("index", 0) for spec in found.values()), default=0)

    def build(self, untouched: frozenset[str]) -> dict[str, Spec]:
        self.specs = {name: dict(self.found[name]) for name in untouched}
        nics = [name for name, spec in self.found.items() if selectors.physical(spec)]
        for name in [*nics, *self.wanted]:
            self.link(name)
        return self.specs

    def link(self, name: str) -> Spec | None:
        """None for a link that does not come to exist: no such NIC, no parent, or a loop."""
        if name in self.specs or name in self.visited:
            return self.specs.get(name)
        self.visited.add(name)
        want, before = self.wanted.get(name), self.found.get(name)
        mtu = (want.mtu if want else 0) or self.mtus.get(name, 0)
        if before and selectors.physical(before):
            spec = _bare(before)
            # A link that nothing asks for is only brought up together with default DHCP.
            up = bool(want and want.up) or any(name == other.parent for other in self.wanted.values())
            _set_state(spec, up=up, carrier=before.get("linkState", has_carrier(before)))
        elif want and want.kind != "link":
            if (made := self._logical(name, want, mtu)) is None:
                return None
            spec, mtu = made, 0
        elif before and not is_managed(name, self.found):
            spec = dict(before)
        else:
            return None
        self.specs[name] = spec | ({"mtu": mtu} if mtu else {})
        return self.specs[name]

    def _logical(self, name: str, want: Wanted, mtu: int) -> Spec | None:
        assert want.origin is not None
        parent = self.link(want.parent) if want.kind == "vlan" else None
        if want.kind == "vlan" and parent is None:
            return None
        members = [link for link in map(self.link, want.members) if link]
        lower = [parent] if parent else members
        own_mac = "02:" + hashlib.sha256(name.encode()).digest()[:5].hex(":")
        if name not in self.found:
            self.last_index += 1
        spec: Spec = {
            "index": self.found[name].get("index", 0) if name in self.found else self.last_index,
            "type": "nohdr" if want.kind == "wireguard" else "ether",
            "linkIndex": parent.get("index", 0) if parent else 0,
            "hardwareAddr": want.origin.text("hardwareAddr")
            or (lower[0]["hardwareAddr"] if lower else own_mac),
            "permanentAddr": "",
            "mtu": mtu or (1420 if want.kind == "wireguard" else 1500),
            "kind": want.kind,
            "slaveKind": "",
            "driver": _DRIVERS.get(want.kind, want.kind),
        }
        if want.kind != "bond" and lower:
            smallest = min(link.get("mtu", 1500) for link in lower)
            spec["mtu"] = min(mtu or smallest, smallest) if parent else mtu or smallest
        carrier = any(map(has_carrier, lower)) or want.kind not in _STACKED
        _set_state(spec, up=want.up, carrier=carrier, role=["MASTER"] * (want.kind == "bond"))
        for member in members:
            member |= {"masterIndex": spec["index"], "slaveKind": want.kind}
            if want.kind == "bond":
                member |= {"hardwareAddr": spec["hardwareAddr"], "mtu": spec["mtu"]}
                _set_state(member, up=True, carrier=has_carrier(member), role=["SLAVE"])
        return spec | _details(want, want.origin)


def _details(want: Wanted, origin: nodes.Map) -> Spec:
    settings = origin.get(want.kind) if want.kind in origin.entries else origin.data()
    if want.kind == "vlan":
        return {"vlan": {"vlanID": want.vlan_id, "vlanProtocol": origin.text("vlanMode") or "802.1q"}}
    if want.kind == "bond":
        bond = dict(_BOND_DEFAULTS)
        if "802.3ad" in (settings.get("mode"), settings.get("bondMode")):
            bond["adActorSysPrio"] = 65535
        for key, value in settings.items():
            key = _BOND_NAMES.get(key, key)
            if value and value != "stable" and (key in _BOND_DEFAULTS or key in _BOND_EXTRAS):
                bond[key] = value
        return {"bondMaster": bond}
    if want.kind == "bridge":
        bridge: Spec = {}
        if (settings.get("stp") or {}).get("enabled"):
            bridge["stp"] = {"enabled": True}
        if any((settings.get("vlan") or {}).values()):
            bridge["vlan"] = {"filteringEnabled": True}
        return {"bridgeMaster": bridge} if bridge else {}
    return {}
