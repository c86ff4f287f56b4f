"""Would we still reach the node under the new config?"""

import contextlib
import ipaddress
from collections.abc import Collection
from dataclasses import dataclass, field

from .. import errors
from ..discovery.forecast import links as linking
from ..discovery.forecast import netstate
from ..machine import facts
from ..talos import literals, network
from . import model

_Spec = linking.Spec
_OUTSIDE_THE_CONFIG = ("platform", "cmdline")


@dataclass(frozen=True)
class Forecast:
    """`lost` holds the dialled addresses of the node's own that go, and `moves` where each likely goes to."""

    problems: list[errors.Problem] = field(default_factory=list)
    lost: frozenset[str] = frozenset()
    moves: dict[str, str] = field(default_factory=dict)


def forecast(subject: model.Subject, node: str, endpoints: Collection[str], source: str) -> Forecast:
    """`node` and `endpoints` are the dialled hosts, and `source` is our own end of the connection."""
    view = _View(subject, {node, *endpoints})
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


def surroundings(subject: model.Subject) -> facts.Facts:
    """The live facts less what the running config put there, which would otherwise pass for a lease."""
    live = subject.live
    if subject.running is None:
        return live
    declared = network.declared(subject.running)
    fixed = {str(address.ip) for link in declared.links for address in link.addresses}
    fixed -= {ip for ip, layer in _layers(live).items() if layer != "configuration"}
    fixed |= {str(vip.ip) for vip in declared.vips}
    stated = {
        (str(route.destination or ""), str(route.gateway or ""))
        for link in declared.links
        for route in link.routes
    }
    wanted = linking.build({link.id: link.spec for link in live.all(facts.LINKS)}, declared, {}).wanted

    def configured(item: facts.Resource) -> bool:
        if item.kind in (facts.ADDRESSES, facts.ADDRESS_SPECS):
            return _ip(item.spec) in fixed
        if item.kind == facts.ROUTES:
            target = item.spec.get("dst") or "", item.spec.get("gateway") or ""
            return target in stated and item.spec.get("protocol") == "static"
        return item.kind == facts.LINKS and item.id in wanted and wanted[item.id].kind != "link"

    return facts.Facts((item for item in live.resources if not configured(item)), live.node)


def _ip(spec: _Spec) -> str:
    return str(literals.prefix(spec["address"]).ip)


def _layers(live: facts.Facts) -> dict[str, str]:
    """Where each address comes from. A source other than the config wins, as it outlasts the config."""
    specs = sorted(
        (item.spec for item in live.all(facts.ADDRESS_SPECS)), key=lambda s: s.get("layer") != "configuration"
    )
    return {_ip(spec): str(spec.get("layer")) for spec in specs}


def _places(state: netstate.NetState) -> dict[str, str]:
    """Each usable address, with its link."""
    usable = set(state.ips)
    statuses = state.table.get(facts.ADDRESSES, {}).values()
    return {_ip(spec): str(spec.get("linkName")) for spec in statuses if _ip(spec) in usable}


def _routes(state: netstate.NetState) -> list[_Spec]:
    routes = state.table.get(facts.ROUTES, {}).values()
    return [r for r in routes if r.get("table") == "main" and r.get("type", "unicast") == "unicast"]


class _View:
    def __init__(self, subject: model.Subject, dialled: Collection[str]) -> None:
        around = surroundings(subject)
        self.new = network.declared(subject.config)
        self.old = network.declared(subject.running) if subject.running else None
        self.vips = {str(vip.ip) for vip in [*self.new.vips, *(self.old.vips if self.old else ())]}
        on_vip = bool(self.vips & set(dialled))
        self.now = netstate.as_found(subject.live)
        self.places, self.layers = _places(self.now), _layers(subject.live)
        self.after = netstate.under(around, subject.config, {}, holds_vips=on_vip)
        # What this does not explain of the present comes from the platform, and is not the config's to take.
        self.explained = (
            netstate.under(around, subject.running, {}, holds_vips=on_vip) if subject.running else self.now
        )

    def lasting(self) -> list[str]:
        """Not the VIP, which moves between nodes, nor what routers advertise, unless that is all there is."""
        statuses = self.now.table.get(facts.ADDRESSES, {}).values()
        fixed = {_ip(spec) for spec in statuses if "permanent" in str(spec.get("flags", "permanent"))}
        return [ip for ip in self.places if ip not in self.vips and (ip in fixed or ip == self.now.main_ip)]

    def _foreign(self, ip: str) -> bool:
        return self.layers.get(ip) in _OUTSIDE_THE_CONFIG or ip not in self.explained.ips

    def loses(self, ip: str) -> bool:
        if ip in self.after.ips:
            return False
        link = self.places[ip]
        return not self._foreign(ip) or bool(self._master(link)) or self._switched_off(link)

    def _master(self, link: str) -> str:
        specs = self.after.table[facts.LINKS]
        spec = specs.get(link, {})
        index = spec.get("masterIndex") if spec.get("slaveKind") in ("bond", "bridge") else None
        return next((name for name, other in specs.items() if index and other.get("index") == index), "")

    def _switched_off(self, link: str) -> bool:
        return any(each.name == link and each.origin.get("up") is False for each in self.new.links)

    def why(self, ip: str) -> tuple[str, str]:
        """The reason, and what would keep the address."""
        link, specs = self.places[ip], self.after.table[facts.LINKS]
        if master := self._master(link):
            reason = f"{link} becomes a member of {master}, and the address is not restated there"
            return reason, f"put the address on {master}"
        if self._switched_off(link):
            return f"the config takes {link} down", f"leave {link} up"
        for entry in self.new.links:
            if any(str(address.ip) == ip for address in entry.addresses):
                home = entry.name or "the selected link"
                return (
                    f"it is put on {home}, which would be absent or have no carrier",
                    f"check {home} and its cable",
                )
        if link not in specs:
            return f"the config removes its link, {link}", "keep the link, or put the address on another"
        stated = {str(a.ip) for each in (self.old.links if self.old else ()) for a in each.addresses}
        by_default = self.old is None or (
            self.old.default_dhcp and all(e.name != link for e in self.old.links)
        )
        if ip in stated or ip in self.vips:
            return f"the config removes it from {link}", f"keep the address on {link}"
        remedy = f"state the address on {link}, or turn DHCP on there"
        if by_default and not self.new.default_dhcp:
            return f"{link} leased it by default DHCP, which any link document turns off", remedy
        return f"{link} leased it, and the config runs no DHCP there", remedy

    def successor(self, ip: str) -> str:
        """A new address of the same family, on the same link if possible."""
        link, version = self.places[ip], ipaddress.ip_address(ip).version
        homes = [link, self._master(link), *self.after.gateway_links]
        places = _places(self.after)
        fitting = [
            other
            for other, home in places.items()
            if ipaddress.ip_address(other).version == version
            and other not in self.vips
            and linking.is_managed(home, self.after.table[facts.LINKS])
        ]

        def rank(other: str) -> tuple[int, bool]:
            return homes.index(places[other]) if places[other] in homes else len(homes), other in self.places

        return min(fitting, key=rank, default="")

    def lost_routes(self, guarded: Collection[str], source: str) -> list[errors.Problem]:
        """A platform that gives the address gives its routes too."""
        families = {f"inet{ipaddress.ip_address(ip).version}" for ip in guarded if not self._foreign(ip)}
        states = self.now, self.explained, self.after
        problems = []
        for family in sorted(families):
            now, explained, after = (
                [r for r in _routes(state) if r.get("family") == family and not r.get("dst")]
                for state in states
            )
            if now and explained and not after:
                via = f" via {now[0]['gateway']}" if now[0].get("gateway") else ""
                message = f"the node would lose its default route{via} on {now[0].get('outLinkName')}"
                problems.append(errors.Problem(message, hint=self._route_remedy(family)))
        if (
            families
            and not problems
            and [_leads_to(state, source) for state in states] == [True, True, False]
        ):
            message = f"the node would lose its route to {source}, the address that we come from"
            problems.append(errors.Problem(message, hint="keep that route, or the subnet that holds it"))
        return problems

    def _route_remedy(self, family: str) -> str:
        for link in self.new.links:
            for route in link.routes:
                if route.destination is None and route.gateway and f"inet{route.gateway.version}" == family:
                    return f"the new gateway {route.gateway} is in no subnet of {link.name or 'its link'}"
        return "restate the route with its gateway"


def _leads_to(state: netstate.NetState, host: str) -> bool:
    with contextlib.suppress(ValueError):
        ip = ipaddress.ip_address(host)
        routes = [route for route in _routes(state) if route.get("family") == f"inet{ip.version}"]
        return any(not r.get("dst") or ip in literals.prefix(r["dst"]).network for r in routes)
    return False
