"""The addresses and routes that a machine has once the kernel has done what Talos asks.

The facts stand in for the network around it: what they show on a link is what DHCP and the
routers there hand out.
"""

import ipaddress
from collections.abc import Collection, Mapping

from ..talos import literals, versions
from . import addresses, declarations, facts, link_status, links, state
from .facts import Spec

_KERNEL_IPV6_METRIC = 256


class Addressing:
    """`statuses`, `specs` and `routes` map resource ids to specs. `leased` says that DHCP gave an address."""

    def __init__(
        self,
        found: facts.Facts,
        statuses: link_status.Statuses,
        wanted: Mapping[str, links.Link],
        held_vips: Collection[declarations.Vip],
    ) -> None:
        self.statuses: dict[str, Spec] = {}
        self.specs: dict[str, Spec] = {}
        self.routes: dict[str, Spec] = {}
        self.leased = False
        self._found, self._links = state.read(found), statuses.specs
        # Until then Talos accepts a route's table, and ignores it.
        self._has_tables = not versions.is_older_release(found.version, "v1.12.7")
        self._layers, self._shows_link_local = self._found.layers, found.has_link_states
        stated = {each.prefix.ip for name in self._links if name in wanted for each in wanted[name].addresses}
        self._own_ips = stated | {literals.address(ip) for ip in self._found.ips}
        self._stated_routes = {
            (str(route.gateway or ""), str(route.destination or ""), route.metric)
            for link in wanted.values()
            for route in link.routes
            if route.version == 4 and (route.table == "main" or not self._has_tables)
        }
        for name, link in self._links.items():
            if name in statuses.untouched:
                self._keep(name)
            elif state.is_up(link):
                self._configure(link, wanted.get(name) or links.Link(name))
        for vip in held_vips:
            if vip.link in self._links:
                address = ipaddress.ip_interface(vip.ip)
                self._add(vip.link, address, "operator")
                self.specs[f"{vip.link}/{address}"]["announceWithARP"] = True

    def _addresses_found(self, name: str) -> dict[str, Spec]:
        return {key: spec for key, spec in self._found.addresses.items() if spec.get("linkName") == name}

    def _routes_found(self, name: str) -> dict[str, Spec]:
        return {key: spec for key, spec in self._found.routes.items() if spec.get("outLinkName") == name}

    def _keep(self, name: str) -> None:
        self.statuses |= self._addresses_found(name)
        self.routes |= {
            key: route
            for key, route in self._routes_found(name).items()
            if route.get("protocol") != "boot" or not self._is_outranked(route)
        }
        self.specs |= {
            k: spec for k, spec in self._found.address_specs.items() if spec.get("linkName") == name
        }
        if state.is_managed(name, self._found.links):
            for address in self._leases(name):
                self.leased = True
                spec = _address_spec(name, address, "operator", declarations.DEFAULT_METRIC)
                self.specs.setdefault(f"{name}/{address}", spec)

    def _leases(self, name: str) -> list[literals.Interface]:
        """The addresses that the facts show on a link, but for VIPs."""
        shown = filter(state.is_permanent, self._addresses_found(name).values())
        found = [literals.prefix(spec["address"]) for spec in shown if spec.get("scope") == "global"]

        def is_floating(address: literals.Interface) -> bool:
            inside = any(address.ip in other.network for other in found if other != address)
            return inside and address.version == 4 and address.network.num_addresses == 1

        return [address for address in found if not is_floating(address)]

    def _configure(self, status: Spec, want: links.Link) -> None:
        name = want.name
        for address in want.addresses:
            self._add(name, address.prefix, "configuration", address.priority, address.link_name)
        for prefix in self._leases(name):
            if (layer := self._layers.get(str(prefix.ip))) in state.LASTING_LAYERS:
                self._add(name, prefix, layer)
        if state.carries(name, self._links):
            # A lease follows the MAC address, which a bond or bridge takes from its first member.
            wire = next((other for other in [name, *want.members] if self._leases(other)), name)
            advertised = next((other for other in [name, *want.members] if self._advertised(other)), name)
            self._autoconfigure(name, status, advertised)
            for client in want.dhcp.values():
                self._lease(name, wire, client)
        for route in sorted(want.routes, key=lambda route: route.gateway is not None):
            self._add_static(name, route)

    def _autoconfigure(self, name: str, status: Spec, wire: str) -> None:
        """What the kernel does unasked: a link-local address, and what routers advertise."""
        if self._shows_link_local and status.get("type") == "ether":
            local = addresses.link_local(str(status.get("hardwareAddr", "")))
            if local:
                self._add(name, local, None)
        for spec in self._advertised(wire):
            if "address" in spec:
                self._add(name, literals.prefix(spec["address"]), None, flags=spec.get("flags", ""))
            else:
                self._add_route(name, spec)

    def _advertised(self, name: str) -> list[Spec]:
        """The addresses and routes that routers have given a link."""
        found = self._addresses_found(name).values()
        given = [spec for spec in found if not state.is_permanent(spec) and spec.get("family") == "inet6"]
        return given + [route for route in self._routes_found(name).values() if route.get("protocol") == "ra"]

    def _lease(self, name: str, wire: str, client: declarations.Dhcp) -> None:
        leases = [address for address in self._leases(wire) if address.version == client.version]
        for address in leases:
            self.leased = True
            self._add(name, address, "operator", client.metric)
        if client.version == 4 and leases and not client.ignore_routes:
            for route in self._routes_found(wire).values():
                leased = route | {"priority": client.metric}
                is_offered = route.get("family") == "inet4" and route.get("protocol") != "kernel"
                if is_offered and not self._is_outranked(leased):
                    self._add_route(name, leased)

    def _is_outranked(self, leased: Spec) -> bool:
        """An IPv4 route's id has no link, so the config's route takes a lease's place even where it cannot work."""
        return (
            leased.get("gateway", ""),
            leased.get("dst", ""),
            leased.get("priority"),
        ) in self._stated_routes

    def _add(
        self,
        name: str,
        address: literals.Interface,
        layer: str | None,
        priority: int = 0,
        written_name: str = "",
        flags: str = "permanent",
    ) -> None:
        key, family = f"{name}/{address}", f"inet{address.version}"
        if layer and (key not in self.statuses or layer == "operator"):
            # A spec keeps the name that the config used, alias or not; only the status has the kernel's.
            spec = _address_spec(written_name or name, address, layer, priority)
            self.specs.setdefault(f"{written_name or name}/{address}", spec)
        if key in self.statuses:
            return
        self.statuses[key] = {
            "address": str(address),
            "linkIndex": self._links[name].get("index", 0),
            "linkName": name,
            "family": family,
            "scope": "link" if address.version == 6 and address.is_link_local else "global",
            "flags": flags,
            "priority": priority,
        }
        kernel: Spec = {"family": family, "protocol": "kernel"}
        local = kernel | {"dst": f"{address.ip}/{address.max_prefixlen}", "table": "local", "type": "local"}
        on_link = kernel | {"dst": str(address.network), "priority": priority}
        if address.version == 6:
            self._add_route(name, local)
            self._add_route(name, on_link | {"priority": priority or _KERNEL_IPV6_METRIC})
            return
        self._add_route(name, local | {"src": str(address.ip), "scope": "host"})
        if address.network.num_addresses > 1:
            self._add_route(name, on_link | {"src": str(address.ip), "scope": "link"})

    def _add_static(self, name: str, route: declarations.Route) -> None:
        is_refused = (
            (route.gateway and not self._is_on_link(name, route.gateway))
            or (route.source and route.source not in self._own_ips)
            or (route.version == 6 and route.gateway in self._own_ips)
        )
        if is_refused:
            return  # the kernel refuses it, and Talos keeps trying
        is_direct = route.version == 4 and route.destination and not route.gateway
        spec: Spec = {
            "family": f"inet{route.version}",
            "dst": str(route.destination or ""),
            "src": str(route.source or ""),
            "gateway": str(route.gateway or ""),
            "table": route.table if self._has_tables else "main",
            "priority": route.metric,
            "scope": "link" if is_direct else "global",
            "protocol": "static",
        }
        self._add_route(name, spec | ({"mtu": route.mtu} if route.mtu else {}))

    def _is_on_link(self, name: str, gateway: literals.Address) -> bool:
        direct = (
            route["dst"]
            for route in self.routes.values()
            if route.get("outLinkName") == name
            and route.get("type") == "unicast"
            and not route.get("gateway")
        )
        if gateway.version == 6 and gateway.is_link_local:
            return state.has_carrier(self._links[name])
        return any(gateway in literals.prefix(subnet).network for subnet in direct if subnet)

    def _add_route(self, name: str, given: Spec) -> None:
        route: Spec = dict.fromkeys(("family", "dst", "src", "gateway", "outLinkIndex", "outLinkName"), "")
        route |= {"table": "main", "priority": 0, "scope": "global", "type": "unicast", "flags": ""}
        route |= given | {"outLinkIndex": self._links[name].get("index", 0), "outLinkName": name}
        parts = [route["table"]] * (route["table"] != "main") + [name] * (route["family"] == "inet6")
        parts += [route["family"], route["gateway"], route["dst"], route["priority"]]
        key = "/".join(map(str, parts))
        # Two links can have routes with one id. A node shows only one of them, but the kernel has both.
        is_twin = (
            key in self.routes and self.routes[key]["outLinkName"] != name and route["protocol"] != "kernel"
        )
        self.routes.setdefault(f"{key}/{name}" if is_twin else key, route)


def _address_spec(name: str, address: literals.Interface, layer: str, priority: int) -> Spec:
    spec: Spec = {"address": str(address), "linkName": name, "family": f"inet{address.version}"}
    spec |= {"scope": "global", "flags": "permanent"}
    return spec | ({"priority": priority} if priority else {}) | {"layer": layer}
