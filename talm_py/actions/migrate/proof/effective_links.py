"""The links that Talos's network controllers would set up: legacy entries first, then documents."""

import json
from collections.abc import Mapping
from typing import Any

from ....talos import cel, network
from . import reading as readings

DEFAULT_DHCP = "DHCP on links that nothing names"
_Data = dict[str, Any]
_Nics = Mapping[str, Mapping[str, str]]
_CEL_FIELDS = {
    "mac(link.hardware_addr)": "hardwareAddr",
    "mac(link.permanent_addr)": "permanentAddr",
    "link.bus_path": "busPath",
    "link.pciid": "pciID",
    "link.driver": "driver",
}
# One name for each bond option, in lower case.
_BOND_OPTIONS = {
    "bondmode": "mode",
    "arpiptarget": "arpiptargets",
    "tlblogicallb": "tlbdynamiclb",
    "peernotifdelay": "peernotifydelay",
}
_BOND_DEFAULTS = {
    "mode": "balance-rr",
    "xmithashpolicy": "layer2",
    "lacprate": "slow",
    "arpvalidate": "none",
    "arpalltargets": "any",
    "primaryreselect": "always",
    "failovermac": "none",
    "adselect": "stable",
    "resendigmp": 1,
    "lpinterval": 1,
    "packetsperslave": 1,
    "numpeernotif": 1,
}
_COMMON = ("addresses", "routes", "mtu", "up", "multicast", "hardwareAddr", "links")


def read(reading: readings.Reading, nics: _Nics | None) -> _Data:
    state = _State(nics)
    state.name_aliases(reading.by_name("LinkAliasConfig"))
    devices = reading.old("machine.network.interfaces") or []
    for device in devices:
        names = (
            state.select(device["deviceSelector"])
            if "deviceSelector" in device
            else [device.get("interface", "")]
        )
        for name in names:
            state.device(name, device)
    documents = reading.all(*network.LINK_KINDS, *network.DHCP_KINDS)
    for document in documents + reading.all(*network.VIP_KINDS):
        state.document(document)
    if not documents:
        for name in set(nics or ()) - state.links.keys() - state.ignored:
            state.link(name)["dhcp4"] = {"routeMetric": 1024, "clientIdentifier": "mac"}
    # What is said of an alias that names no link has no effect.
    absent = state.dangling | {
        name for name, link in state.links.items() if link.get("parent") in state.dangling
    }
    state.links = {name: link for name, link in state.links.items() if name not in absent}
    state.vips = {ip: vip for ip, vip in state.vips.items() if vip["link"] not in absent}
    for link in state.links.values():
        link["addresses"] = sorted(set(link.get("addresses", [])))
        link["routes"] = sorted(readings.unique(link.get("routes")), key=json.dumps)
    return {
        "link": readings.given(state.links),
        "vip": readings.given(state.vips),
        DEFAULT_DHCP: not documents,
    }


def _before_bonding(selector: _Data) -> _Data:
    """A member is picked while its current address is still its permanent one."""
    rest = {key: value for key, value in selector.items() if key != "hardwareAddr"}
    return {"permanentAddr": selector.get("hardwareAddr")} | rest


class _State:
    def __init__(self, nics: _Nics | None) -> None:
        self.links: dict[str, _Data] = {}
        self.vips: _Data = {}
        self.ignored: set[str] = set()
        self.dangling: set[str] = set()
        self._nics, self._aliases = nics, dict[str, str]()

    def link(self, name: str) -> _Data:
        return self.links.setdefault(self._aliases.get(name, name), {"state": "up"})

    def select(self, selector: _Data) -> list[str]:
        """With no hardware to look at, a selector stands for itself."""
        patterns = {key: value for key, value in selector.items() if key != "physical" and value}
        if self._nics is None or selector.get("physical") is False:
            tests = [f"{key}={value}" for key, value in sorted(patterns.items())]
            return [f"({' '.join(tests + ['virtual'] * (selector.get('physical') is False)) or 'any'})"]
        return [
            name
            for name, nic in sorted(self._nics.items())
            if all(cel.glob(pattern, nic.get(key, "")) for key, pattern in patterns.items())
        ]

    def name_aliases(self, aliases: dict[str, _Data]) -> None:
        for name, alias in sorted(aliases.items()):
            expression = alias.get("selector", {}).get("match", "")
            tests = [readings.comparison(test) for test in expression.split(" && ") if test != "true"]
            selector = {_CEL_FIELDS[test[0]]: test[1] for test in tests if test and test[0] in _CEL_FIELDS}
            if len(selector) == len(tests):
                found = self.select(selector)
            elif self._nics is None:
                found = [f"({expression})"]
            else:
                found = [
                    link
                    for link, nic in self._nics.items()
                    if cel.link_matches(expression, {"type": "ether", **nic})
                ]
            # Talos skips an alias that matches several links, or one that has an alias already.
            if len(found) == 1 and found[0] not in self._aliases.values():
                self._aliases[name] = found[0]
            else:
                self.dangling.add(name)

    def device(self, name: str, device: _Data) -> None:
        if device.get("ignore"):
            self.ignored.add(name)
            return
        link = self.link(name)
        if (bond := device.get("bond")) is not None:
            selectors = map(_before_bonding, bond.get("deviceSelectors", []))
            picked = [each for selector in selectors for each in self.select(selector)]
            options = {
                key: value for key, value in bond.items() if key not in ("interfaces", "deviceSelectors")
            }
            self._bond(name, picked or bond.get("interfaces", []), options)
        if (bridge := device.get("bridge")) is not None:
            self._master(name, "bridge", bridge.get("interfaces", []))
            link |= {
                "stp": bridge.get("stp", {}).get("enabled"),
                "vlanFiltering": bridge.get("vlan", {}).get("vlanFiltering"),
            }
        if master := device.get("bridgePort", {}).get("master"):
            link["master"] = master
        if "wireguard" in device:
            link |= {"kind": "wireguard", **device["wireguard"]}
        if device.get("dummy"):
            link["kind"] = "dummy"
        self._legacy_addressing(name, device)
        for vlan in device.get("vlans", []):
            vlan_name = self._vlan(
                network.legacy_vlan_name(name, vlan.get("vlanId", 0)), name, vlan.get("vlanId", 0)
            )
            self._legacy_addressing(vlan_name, vlan)

    def _vlan(self, name: str, parent: str, number: int) -> str:
        parent = self._aliases.get(parent, parent)
        if parent.startswith("("):  # its name is not known without the hardware
            self._aliases[name] = f"{parent}.{number}"
        self.link(name).update(kind="vlan", parent=parent, id=number)
        return name

    def _master(self, name: str, kind: str, members: list[str]) -> None:
        self.link(name)["kind"] = kind
        for member in members:
            self.link(member)["master"] = name

    def _bond(self, name: str, members: list[str], options: _Data) -> None:
        self._master(name, "bond", members)
        named = {_BOND_OPTIONS.get(key.lower(), key.lower()): value for key, value in options.items()}
        named.pop("usecarrier", None)  # Talos always sets it
        link = self.link(name)
        link["primary"] = named.pop("primary", link.get("primary"))
        link["bond"] = {key: value for key, value in named.items() if value != _BOND_DEFAULTS.get(key)}

    def _legacy_addressing(self, name: str, entry: _Data) -> None:
        link = self.link(name)
        addresses = entry.get("addresses", []) + ([entry["cidr"]] if entry.get("cidr") else [])
        self._addressing(link, entry, addresses, "network")
        options = entry.get("dhcpOptions", {})
        client = {"routeMetric": options.get("routeMetric") or 1024, "clientIdentifier": "none"}
        if entry.get("dhcp") and options.get("ipv4", True):
            link["dhcp4"] = client
        if entry.get("dhcp") and options.get("ipv6"):
            duid = options.get("duidv6", "").lower()
            link["dhcp6"] = client | ({"clientIdentifier": "duid", "duidRaw": duid} if duid else {})
        if vip := entry.get("vip"):
            token = vip.get("hcloud", {}).get("apiToken")
            held = {
                "link": self._aliases.get(name, name),
                "apiToken": token,
                "equinixMetal": vip.get("equinixMetal"),
            }
            self.vips[readings.ip(vip.get("ip", ""))] = held

    def _addressing(self, link: _Data, entry: _Data, addresses: list[str], destination_key: str) -> None:
        link.setdefault("addresses", []).extend(map(readings.prefix, addresses))
        link["mtu"] = entry.get("mtu") or link.get("mtu")
        for route in entry.get("routes", []):
            gateway = readings.ip(route.get("gateway", ""))
            destination = route.get(destination_key) or ("::/0" if ":" in gateway else "0.0.0.0/0")
            known: _Data = {
                "to": readings.prefix(destination),
                "via": gateway,
                "source": readings.ip(route.get("source", "")),
            }
            known |= {
                "metric": route.get("metric") or 1024,
                "mtu": route.get("mtu"),
                "table": route.get("table"),
            }
            link.setdefault("routes", []).append(readings.given(known))

    def document(self, document: _Data) -> None:
        kind, name, fields = document["kind"], document["name"], readings.fields(document)
        if kind in network.VIP_KINDS:
            self.vips[readings.ip(name)] = fields | {
                "link": self._aliases.get(fields.get("link", ""), fields.get("link"))
            }
            return
        if kind == "VLANConfig":
            self._vlan(name, fields.pop("parent", ""), fields.pop("vlanID", 0))
        link = self.link(name)
        if kind in network.DHCP_KINDS:
            duid = {"duidRaw": fields.get("duidRaw", "").replace(":", "").lower()}
            link[f"dhcp{kind[5]}"] = (
                {"routeMetric": 1024, "clientIdentifier": "mac"} | readings.given(fields) | duid
            )
            return
        own = {key: value for key, value in fields.items() if key not in _COMMON}
        if kind == "BondConfig":
            self._bond(name, fields.get("links", []), own)
        elif kind == "BridgeConfig":
            self._master(name, "bridge", fields.get("links", []))
            link |= {
                "stp": own.get("stp", {}).get("enabled"),
                "vlanFiltering": own.get("vlan", {}).get("filtering"),
            }
        elif kind != "LinkConfig":
            self._master(name, network.LINK_KINDS[kind], fields.get("links", []))
            link |= own
        link |= {key: fields[key] for key in ("multicast", "hardwareAddr") if key in fields}
        link["state"] = "down" if fields.get("up") is False else "up"
        self._addressing(
            link, fields, [each.get("address", "") for each in fields.get("addresses", [])], "destination"
        )
