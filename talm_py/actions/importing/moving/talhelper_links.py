"""talhelper's `networkInterfaces`: the documents that it makes of them from Talos v1.12, and values for them."""

import itertools
from collections.abc import Iterator
from typing import Any

from ....machine import bonds
from ....yamltree import nodes
from . import folder as folders
from . import plan

_Data = dict[str, Any]
_SELECTORS = {
    "hardwareAddr": "mac(link.hardware_addr)",
    "permanentAddr": "mac(link.permanent_addr)",
    "busPath": "link.bus_path",
    "driver": "link.driver",
    "pciID": "link.pciid",
}
# Each kind of link: its document, and how talhelper names one that only has a selector.
_KINDS = {
    "bond": ("BondConfig", "bond"),
    "bridge": ("BridgeConfig", "br"),
    "wireguard": ("WireguardConfig", "wg"),
}
_COMMON = ("addresses", "routes", "mtu", "dhcp", "dhcpOptions", "vip")
_DEVICE_KEYS = ("interface", "deviceSelector", "vlans", *_KINDS, *_COMMON)
_BOND_KEYS = {each.key.lower(): each.key for each in bonds.SETTINGS} | {
    "mode": "bondMode",
    "arpiptarget": "arpIpTargets",
    "tlbdynamiclb": "tlbLogicalLb",
    "peernotifydelay": "peerNotifDelay",
}
_DEFAULT_ROUTES = ("0.0.0.0/0", "::/0")


def document(kind: str, fields: _Data) -> _Data:
    """Make a document of the fields that are set."""
    return {"apiVersion": "v1alpha1", "kind": kind, **present(fields)}


def present(fields: _Data) -> _Data:
    """Leave out the fields that are unset or empty."""
    plain = {key: value.data() if isinstance(value, nodes.Node) else value for key, value in fields.items()}
    return {key: fields[key] for key, value in plain.items() if value or value is False}


class Documents:
    """Makes the documents for one node's interfaces. What talhelper leaves out of them is noted."""

    def __init__(self, folder: folders.Folder) -> None:
        self._folder = folder

    def make(self, devices: list[nodes.Map]) -> list[nodes.Node]:
        """Give the documents. Aliases come first, the links' before the bond members', as their order counts."""
        taken = {device.text("interface") for device in devices}
        aliases: list[nodes.Node] = []
        others: list[nodes.Node] = []
        for device in devices:
            special = next((key for key in _KINDS if not nodes.is_null(device.find(key))), "")
            kind, prefix = _KINDS.get(special, ("LinkConfig", "ethSel"))
            unused = (name for number in itertools.count() if (name := f"{prefix}{number}") not in taken)
            name = device.text("interface") or next(unused)
            taken.add(name)
            selected = self._alias(name, folders.section(device, "deviceSelector"))
            aliases += [nodes.build(each, device.source, device.line) for each in selected]
            others += [
                nodes.build(each, device.source, device.line)
                for each in self._device(device, name, kind, special)
            ]
        return aliases + others

    def _ignore(self, holder: nodes.Map, known: tuple[str, ...]) -> None:
        for key, node in holder.entries.items():
            if key not in known and node.data():
                message = f"`{key}` is left behind: from Talos v1.12 talhelper ignores it too"
                self._folder.note(message, node.where, "if the node needs it, write a patch")

    def _device(self, device: nodes.Map, name: str, kind: str, special: str) -> Iterator[_Data]:
        self._ignore(device, _DEVICE_KEYS)
        settings = folders.section(device, special)
        fields: _Data = {}
        if special == "bond":
            selectors = {
                f"{name}-m{at}": each for at, each in enumerate(folders.maps(settings, "deviceSelectors"))
            }
            for member, selector in selectors.items():
                yield from self._alias(member, selector)
            fields = {"links": [*folders.texts(settings, "interfaces"), *selectors], **self._bond(settings)}
        elif special == "bridge":
            fields = {"links": settings.find("interfaces"), "stp": settings.find("stp")}
            fields["vlan"] = {"filtering": True} if settings.get("vlan", "vlanFiltering") else None
        elif special == "wireguard":
            fields = settings.entries | {
                "peers": [self._peer(peer) for peer in folders.maps(settings, "peers")]
            }
        yield from self._link(device, name, kind, fields)
        for vlan in folders.maps(device, "vlans"):
            self._ignore(vlan, ("vlanId", *_COMMON))
            fields = {"vlanID": vlan.find("vlanId"), "parent": name}
            yield from self._link(vlan, f"{name}.{vlan.text('vlanId')}", "VLANConfig", fields)

    def _alias(self, name: str, selector: nodes.Map) -> Iterator[_Data]:
        self._ignore(selector, (*_SELECTORS, "physical"))
        tests = [
            f'glob("{selector.text(key)}", {field})'
            for key, field in _SELECTORS.items()
            if selector.text(key)
        ]
        if selector.get("physical") is not None:
            tests.append(f"link.type {'==' if selector.get('physical') else '!='} 1")
        if tests:
            yield document("LinkAliasConfig", {"name": name, "selector": {"match": " && ".join(tests)}})

    def _bond(self, bond: nodes.Map) -> _Data:
        known = {key: _BOND_KEYS[key.lower()] for key in bond.entries if key.lower() in _BOND_KEYS}
        self._ignore(bond, ("interfaces", "deviceSelectors", *known))
        return {new: bond.entries[key] for key, new in known.items()}

    def _peer(self, peer: nodes.Map) -> _Data:
        host = self._folder.marks.reveal(peer.text("endpoint")).rpartition(":")[0]
        is_named = not host.startswith("[") and any(letter.isalpha() for letter in host)
        kept = tuple(key for key in peer.entries if not (key == "endpoint" and is_named))
        self._ignore(peer, kept)
        return {key: peer.entries[key] for key in kept}

    def _link(self, link: nodes.Map, name: str, kind: str, fields: _Data) -> Iterator[_Data]:
        reveal = self._folder.marks.reveal
        addresses = [each.text for each in folders.texts(link, "addresses")]
        lengths = ["" if "/" in each else "/128" if ":" in each else "/32" for each in map(reveal, addresses)]
        fields = fields | {
            "addresses": [
                {"address": each + length} for each, length in zip(addresses, lengths, strict=True)
            ],
            "routes": [_route(route) for route in folders.maps(link, "routes")],
            "mtu": link.find("mtu"),
        }
        if present(fields) or kind != "LinkConfig":
            yield document(kind, {"name": name, **fields})
        options = folders.section(link, "dhcpOptions")
        self._ignore(options, ("ipv4", "ipv6", "routeMetric"))
        for version, is_on in ((4, options.get("ipv4") is not False), (6, options.get("ipv6"))):
            if link.get("dhcp") and is_on:
                yield document(
                    f"DHCPv{version}Config", {"name": name, "routeMetric": options.find("routeMetric")}
                )
        self._ignore(folders.section(link, "vip"), ("ip",))
        if link.text("vip", "ip"):
            yield document("Layer2VIPConfig", {"name": link.text("vip", "ip"), "link": name})


def _route(route: nodes.Map) -> _Data:
    destination = None if route.text("network") in _DEFAULT_ROUTES else route.find("network")
    return present(
        {"destination": destination}
        | {key: route.find(key) for key in ("gateway", "source", "metric", "mtu")}
    )


def propose_values(devices: list[nodes.Map], node: plan.Node) -> plan.Alternative | None:
    """Say the interfaces in inventory keys and values, as far as those have words for them. This is only tried."""
    if not all(device.text("interface") and not device.get("deviceSelector") for device in devices):
        return None
    links = [{"interface": device.text("interface"), **_link_values(device)} for device in devices]
    values: _Data = {}
    for device, link in zip(devices, links, strict=True):
        link |= present({"bond": device.get("bond"), "bridge": device.get("bridge")})
        vlans = [{"vlanId": vlan.get("vlanId"), **_link_values(vlan)} for vlan in device.maps("vlans")]
        link |= present({"vlans": vlans})
        if device.text("vip", "ip") and node.role == "controlplane":
            values = {"floatingIP": device.text("vip", "ip"), "vipLink": link["interface"]}
    keys: _Data = {}
    for link in links:
        addresses, routes = link.get("addresses", []), link.get("routes", [])
        is_plain = link.keys() <= {"interface", "addresses", "routes"} and len(addresses) == 1 >= len(routes)
        if (
            is_plain
            and addresses[0].startswith(f"{node.address}/")
            and all([*each] == ["gateway"] for each in routes)
        ):
            keys = {"address": addresses[0], "link": link["interface"], **(routes[0] if routes else {})}
    others = [link for link in links if link["interface"] != keys.get("link")]
    return plan.Alternative(
        keys=keys, values=values | ({"network": {"extraLinks": others}} if others else {})
    )


def _link_values(link: nodes.Map) -> _Data:
    routes = [nodes.build(_route(route), link.source).data() for route in link.maps("routes")]
    addresses = [each.text for each in link.scalars("addresses")]
    return present(
        {"addresses": addresses, "dhcp": link.get("dhcp") or None, "mtu": link.get("mtu"), "routes": routes}
    )
