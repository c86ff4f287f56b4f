"""The addresses and routes on a machine's links.

The facts stand in for the network around it: what they show on a link is what DHCP and the
routers there hand out.
"""

import contextlib
import ipaddress
from collections.abc import Collection

from ...machine import facts
from ...talos import literals, network
from . import links as linking

Spec = linking.Spec

DEFAULT_METRIC = 1024
_LASTING_LAYERS = ("platform", "cmdline")


class Addressing:
    """`statuses`, `specs` and `routes` map resource ids to specs."""

    def __init__(self, found: facts.Facts, links: linking.Links, vips: Collection[network.Vip]) -> None:
        self.statuses: dict[str, Spec] = {}
        self.specs: dict[str, Spec] = {}
        self.routes: dict[str, Spec] = {}
        self.leased = False
        self._found, self._links = found, links
        self._found_links = {link.id: link.spec for link in found.all(facts.LINKS)}
        self._layers = {
            item.spec.get("address"): item.spec.get("layer") for item in found.all(facts.ADDRESS_SPECS)
        }
        for name, link in links.specs.items():
            if name in links.untouched:
                self._keep(name)
            elif linking.is_up(link):
                self._configure(name, link, links.wanted.get(name) or linking.Wanted())
        for vip in vips:
            self._hold(vip)

    def _addresses_found(self, name: str) -> list[facts.Resource]:
        return [item for item in self._found.all(facts.ADDRESSES) if item.spec.get("linkName") == name]

    def _routes_found(self, name: str) -> list[facts.Resource]:
        return [item for item in self._found.all(facts.ROUTES) if item.spec.get("outLinkName") == name]

    def _keep(self, name: str) -> None:
        self.statuses |= {item.id: item.spec for item in self._addresses_found(name)}
        self.routes |= {item.id: item.spec for item in self._routes_found(name)}
        specs = self._found.all(facts.ADDRESS_SPECS)
        self.specs |= {item.id: item.spec for item in specs if item.spec.get("linkName") == name}
        if linking.is_managed(name, self._found_links):
            for address in self._leases(name):
                self.leased = True
                self.specs.setdefault(f"{name}/{address}", _spec(name, address, "operator", DEFAULT_METRIC))

    def _leases(self, name: str) -> list[literals.Interface]:
        shown = [item.spec for item in self._addresses_found(name) if "permanent" in _flags(item.spec)]
        addresses = [literals.prefix(spec["address"]) for spec in shown if spec.get("scope") == "global"]

        def floating(address: literals.Interface) -> bool:
            inside = any(address.ip in other.network for other in addresses if other != address)
            return inside and address.version == 4 and address.network.num_addresses == 1

        return [address for address in addresses if not floating(address)]

    def _configure(self, name: str, link: Spec, want: linking.Wanted) -> None:
        for entry in want.entries:
            priorities = {
                item.text("address"): item.get("routePriority") for item in entry.origin.maps("addresses")
            }
            for address, written in entry.addresses.items():
                self._add(name, address, "configuration", priorities.get(written.text) or 0, entry.name)
        for address in self._leases(name):
            if (layer := self._layers.get(str(address))) in _LASTING_LAYERS:
                self._add(name, address, layer, 0)
        if linking.has_carrier(link) and link.get("slaveKind") not in ("bond", "bridge"):
            # A lease follows the MAC address, which a bond or bridge takes from its first member.
            wire = next((other for other in [name, *want.members] if self._leases(other)), name)
            self._autoconfigure(name, link, wire)
            for entry in want.entries:
                for version, runs in ((4, entry.dhcp4), (6, entry.dhcp6)):
                    if runs:
                        self._lease(name, wire, version, entry)
        routes = [route for entry in want.entries for route in entry.routes]
        for route in sorted(routes, key=lambda route: route.gateway is not None):
            self._static(name, route)

    def _autoconfigure(self, name: str, link: Spec, wire: str) -> None:
        """What the kernel does unasked: a link-local address, and what routers advertise."""
        mac = bytes.fromhex(str(link.get("hardwareAddr", "")).replace(":", ""))
        if len(mac) == 6 and link.get("type") == "ether":
            local = b"\xfe\x80" + bytes(6) + bytes([mac[0] ^ 2]) + mac[1:3] + b"\xff\xfe" + mac[3:]
            self._add(name, ipaddress.IPv6Interface((local, 64)), None, 0)
        for item in self._addresses_found(wire):
            if "permanent" not in _flags(item.spec) and item.spec.get("family") == "inet6":
                self._add(
                    name, literals.prefix(item.spec["address"]), None, 0, flags=item.spec.get("flags", "")
                )
        for item in self._routes_found(wire):
            if item.spec.get("protocol") == "ra":
                self._route(name, item.spec)

    def _lease(self, name: str, wire: str, version: int, entry: network.Link) -> None:
        metric = (
            entry.origin.get("routeMetric")
            or entry.origin.get("dhcpOptions", "routeMetric")
            or DEFAULT_METRIC
        )
        leases = [address for address in self._leases(wire) if address.version == version]
        for address in leases:
            self.leased = True
            self._add(name, address, "operator", metric)
        if version == 4 and leases and not entry.origin.get("ignoreRoutes"):
            for item in self._routes_found(wire):
                if item.spec.get("family") == "inet4" and item.spec.get("protocol") != "kernel":
                    self._route(name, item.spec | {"priority": metric})

    def _hold(self, vip: network.Vip) -> None:
        # A legacy VIP sits inside its link's entry, which may have a selector and no name.
        homes = (
            name
            for name, want in self._links.wanted.items()
            if any(entry.origin is vip.origin for entry in want.entries)
        )
        name = next(homes, self._links.names.get(vip.link, vip.link))
        if name in self._links.specs:
            address = ipaddress.ip_interface(vip.ip)
            self._add(name, address, "operator", 0)
            self.specs[f"{name}/{address}"]["announceWithARP"] = True

    def _add(
        self,
        name: str,
        address: literals.Interface,
        layer: str | None,
        priority: int,
        written_name: str = "",
        flags: str = "permanent",
    ) -> None:
        key, family = f"{name}/{address}", _family(address.version)
        if key in self.statuses and layer != "operator":
            return
        if layer:
            # A spec keeps the name that the config used, alias or not; only the status has the kernel's.
            spec = _spec(written_name or name, address, layer, priority)
            self.specs.setdefault(f"{written_name or name}/{address}", spec)
        if key in self.statuses:
            return
        self.statuses[key] = {
            "address": str(address),
            "linkIndex": self._links.specs[name].get("index", 0),
            "linkName": name,
            "family": family,
            "scope": "link" if address.version == 6 and address.is_link_local else "global",
            "flags": flags,
            "priority": priority,
        }
        kernel: Spec = {"family": family, "protocol": "kernel"}
        local = kernel | {"dst": str(ipaddress.ip_interface(address.ip)), "table": "local", "type": "local"}
        if address.version == 6:
            self._route(name, local)
            self._route(name, kernel | {"dst": str(address.network), "priority": priority or 256})
            return
        self._route(name, local | {"src": str(address.ip), "scope": "host"})
        if address.network.num_addresses > 1:
            on_link = {
                "dst": str(address.network),
                "src": str(address.ip),
                "scope": "link",
                "priority": priority,
            }
            self._route(name, kernel | on_link)

    def _static(self, name: str, route: network.Route) -> None:
        gateway = None if route.gateway is None or route.gateway.is_unspecified else route.gateway
        if gateway and not self._on_link(name, gateway):
            return  # the kernel refuses it, and Talos keeps trying
        version = (gateway or route.destination or ipaddress.IPv4Address(0)).version
        self._route(
            name,
            {
                "family": _family(version),
                "dst": str(route.destination or ""),
                "src": route.origin.text("source"),
                "gateway": str(gateway or ""),
                "table": route.origin.text("table") or "main",
                "priority": route.metric or DEFAULT_METRIC,
                "scope": "link" if version == 4 and route.destination and not gateway else "global",
                "protocol": "static",
                **({"mtu": route.origin.get("mtu")} if route.origin.get("mtu") else {}),
            },
        )

    def _on_link(self, name: str, gateway: literals.Address) -> bool:
        for route in self.routes.values():
            if (
                route.get("outLinkName") == name
                and route.get("type") == "unicast"
                and not route.get("gateway")
            ):
                with contextlib.suppress(ValueError):
                    if gateway in ipaddress.ip_network(route.get("dst", "")):
                        return True
        return False

    def _route(self, name: str, given: Spec) -> None:
        route: Spec = {
            "family": "",
            "dst": "",
            "src": "",
            "gateway": "",
            "outLinkIndex": 0,
            "outLinkName": "",
        }
        route |= {"table": "main", "priority": 0, "scope": "global", "type": "unicast", "flags": ""}
        route |= given | {"outLinkIndex": self._links.specs[name].get("index", 0), "outLinkName": name}
        parts = [route["table"]] * (route["table"] != "main") + [name] * (route["family"] == "inet6")
        parts += [route["family"], route["gateway"], route["dst"], route["priority"]]
        self.routes.setdefault("/".join(map(str, parts)), route)


def _family(version: int) -> str:
    return f"inet{version}"


def _flags(status: Spec) -> list[str]:
    return str(status.get("flags", "permanent")).split(",")


def _spec(name: str, address: literals.Interface, layer: str, priority: int) -> Spec:
    spec: Spec = {"address": str(address), "linkName": name, "family": _family(address.version)}
    spec |= {"scope": "global", "flags": "permanent"}
    return spec | ({"priority": priority} if priority else {}) | {"layer": layer}
