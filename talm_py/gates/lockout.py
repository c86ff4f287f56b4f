"""Would we still reach the node under the new config?"""

import contextlib
import ipaddress
from collections.abc import Collection
from dataclasses import dataclass, field

from .. import errors
from ..machine import change as changes
from ..machine import model as machines
from ..machine import state
from ..talos import config as configs
from ..talos import literals


@dataclass(frozen=True)
class Forecast:
    """`lost` holds the dialled addresses of the node's own that go, and `moves` where each likely goes to."""

    problems: list[errors.Problem] = field(default_factory=list)
    lost: frozenset[str] = frozenset()
    moves: dict[str, str] = field(default_factory=dict)
    closed: list[errors.Problem] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def forecast(change: changes.Change, node: str, endpoints: Collection[str], source: str) -> Forecast:
    """Find the addresses and routes that we need and that the config takes away.

    `node` and `endpoints` are the dialled hosts, and `source` is our own end of the connection.
    """
    view = _View(change, {node, *endpoints})
    own = [host for host in dict.fromkeys([node, *endpoints]) if host in view.places]
    primary = view.places.get(view.now.main_ip)
    guarded = own if node in own else [*own, *(ip for ip in view.lasting() if view.places[ip] == primary)]
    gone = [ip for ip in dict.fromkeys(guarded) if view.loses(ip)]
    problems = []
    for ip in gone:
        role = "the address that we reach it on" if ip in own else "an address of its primary link"
        reason, remedy = view.why(ip)
        problems.append(errors.Problem(f"the node would lose {ip}, {role}: {reason}", hint=remedy))
    if not gone:
        problems = view.lost_routes(guarded, source if node in own else "")
    lost = [ip for ip in gone if ip in own]
    return Forecast(problems, frozenset(lost), {ip: to for ip in lost if (to := view.successor(ip))})


class _View:
    """A node's network as it is `now`, and `after` the new config."""

    def __init__(self, change: changes.Change, dialled: Collection[str]) -> None:
        self.new, self.old = change.new, change.old
        self.vips = {str(vip.ip) for vip in [*self.new.vips, *(self.old.vips if self.old else ())]}

        def network_under(config: configs.Config) -> state.Network:
            return change.resolve(config, holds_vips=bool(self.vips & set(dialled))).network

        self.now, self.after = state.read(change.live), network_under(change.config)
        # What this does not explain of the present comes from the platform, and is not the config's to take.
        self.explained = network_under(change.running) if change.running else self.now
        self.places = self.now.ips

    def lasting(self) -> list[str]:
        """Not the VIP, which moves between nodes, nor what routers advertise, unless that is all there is."""
        fixed = {state.ip_of(spec) for spec in self.now.addresses.values() if state.is_permanent(spec)}
        return [ip for ip in self.places if ip not in self.vips and (ip in fixed or ip == self.now.main_ip)]

    def loses(self, ip: str) -> bool:
        if ip in self.after.ips:
            return False
        link = self.places[ip]
        return not self._is_foreign(ip) or bool(self._master(link)) or self._is_switched_off(link)

    def _is_foreign(self, ip: str) -> bool:
        return self.now.layers.get(ip) in state.LASTING_LAYERS or ip not in self.explained.ips

    def _master(self, link: str) -> str:
        links = self.after.links
        return state.master_of(link, links) if state.is_port(links.get(link, {})) else ""

    def _is_switched_off(self, link: str) -> bool:
        return link in self.new.links and not self.new.links[link].up

    def why(self, ip: str) -> tuple[str, str]:
        """The reason, and what would keep the address."""
        link = self.places[ip]
        if master := self._master(link):
            reason = f"{link} becomes a member of {master}, and the address is not restated there"
            return reason, f"put the address on {master}"
        if self._is_switched_off(link):
            return f"the config takes {link} down", f"leave {link} up"
        if home := _home_of(ip, self.new):
            reason = f"it is put on {home}, which would be absent or have no carrier"
            return reason, f"check {home} and its cable"
        if link not in self.after.links:
            return f"the config removes its link, {link}", "keep the link, or put the address on another"
        if ip in self.vips or (self.old and _home_of(ip, self.old)):
            return f"the config removes it from {link}", f"keep the address on {link}"
        remedy = f"state the address on {link}, or turn DHCP on there"
        by_default = self.old is None or (link in self.old.links and self.old.links[link].has_default_dhcp)
        if by_default and not self.new.default_dhcp:
            return f"{link} leased it by default DHCP, which any link document turns off", remedy
        return f"{link} leased it, and the config runs no DHCP there", remedy

    def successor(self, ip: str) -> str:
        """A new address of the same family, on the same link if possible."""
        link, version = self.places[ip], ipaddress.ip_address(ip).version
        homes, places = [link, self._master(link), *self.after.gateway_links], self.after.ips
        fitting = [
            other
            for other, home in places.items()
            if ipaddress.ip_address(other).version == version
            and other not in self.vips
            and state.is_managed(home, self.after.links)
        ]

        def rank(other: str) -> tuple[int, bool]:
            return homes.index(places[other]) if places[other] in homes else len(homes), other in self.places

        return min(fitting, key=rank, default="")

    def lost_routes(self, guarded: Collection[str], source: str) -> list[errors.Problem]:
        """A platform that gives the address gives its routes too."""
        versions = {ipaddress.ip_address(ip).version for ip in guarded if not self._is_foreign(ip)}
        networks = self.now, self.explained, self.after
        problems = []
        for version in sorted(versions):
            now, explained, after = (
                [r for r in network.main_routes if r.get("family") == f"inet{version}" and not r.get("dst")]
                for network in networks
            )
            if now and explained and not after:
                via = f" via {now[0]['gateway']}" if now[0].get("gateway") else ""
                message = f"the node would lose its default route{via} on {now[0].get('outLinkName')}"
                problems.append(errors.Problem(message, hint=self._route_remedy(version)))
        if (
            versions
            and not problems
            and [_leads_to(each, source) for each in networks] == [True, True, False]
        ):
            message = f"the node would lose its route to {source}, the address that we come from"
            problems.append(errors.Problem(message, hint="keep that route, or the subnet that holds it"))
        return problems

    def _route_remedy(self, version: int) -> str:
        for link in self.new.links.values():
            for route in link.routes:
                if route.destination is None and route.gateway and route.version == version:
                    return f"the new gateway {route.gateway} is in no subnet of {link.name}"
        return "restate the route with its gateway"


def _home_of(ip: str, machine: machines.Machine) -> str:
    """The link that a config states an address on, as the config calls it."""
    stated = (address for link in machine.links.values() for address in link.addresses)
    return next((address.link_name for address in stated if str(address.prefix.ip) == ip), "")


def _leads_to(network: state.Network, host: str) -> bool:
    with contextlib.suppress(ValueError):
        ip = ipaddress.ip_address(host)
        routes = [route for route in network.main_routes if route.get("family") == f"inet{ip.version}"]
        return any(not r.get("dst") or ip in literals.prefix(r["dst"]).network for r in routes)
    return False
