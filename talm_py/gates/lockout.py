"""Would we still reach the node under the new config?"""

import ipaddress
from collections.abc import Collection
from dataclasses import dataclass, field

from .. import errors
from ..machine import change as changes
from ..machine import model as machines
from ..machine import routing, state
from ..talos import config as configs
from . import arrival, firewall, paths


@dataclass(frozen=True)
class Forecast:
    """What a change does to our way to the node.

    `problems` are lost addresses and routes, and `closed` is the firewall. `doubts` are changes that may work, which
    only a trial can show; with `needs_trial`, a running node must not take them without one, and with
    `needs_yes` the trial is likely to fail. `lost` are the dialled addresses that go, and `moves` where each
    likely goes to. In a declared move that is where the project has the node already.
    """

    problems: list[errors.Problem] = field(default_factory=list)
    lost: frozenset[str] = frozenset()
    moves: dict[str, str] = field(default_factory=dict)
    closed: list[errors.Problem] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    needs_trial: bool = False
    needs_yes: bool = False
    is_declared_move: bool = False


def forecast(
    change: changes.Change,
    node: str,
    endpoints: Collection[str],
    source: str,
    later_endpoints: Collection[str] | None = None,
    *,
    may_move: bool = False,
    destination: str = "",
) -> Forecast:
    """Find what a change takes away of the addresses, routes and ports that we need.

    `node` and `endpoints` are the dialled hosts, and `source` is our own end of the connection. A node in maintenance
    mode is dialled itself now, and may be reached through `later_endpoints` afterwards. With `may_move`,
    the user expects another address, so DHCP is not counted on for the same one. A node that has yet to take its
    declared address, the `destination`, may lose the one that it booted with.
    """
    view = _View(change, {node, *endpoints})
    own = [host for host in dict.fromkeys([node, *endpoints]) if host in view.places]
    primary = view.places.get(view.now.main_ip)
    guarded = own if node in own else [*own, *(ip for ip in view.lasting() if view.places[ip] == primary)]
    gone = [ip for ip in dict.fromkeys(guarded) if view.loses(ip)]
    if destination in view.after.ips and destination not in view.places:
        booted = [node] if node in own else guarded[:1]
        return _forecast_declared_move(view, change, booted, destination, source, own)
    left_to_dhcp = [ip for ip in gone if not may_move and view.may_be_leased(ip)]
    problems = []
    for ip in (ip for ip in gone if ip not in left_to_dhcp):
        role = "the address that we reach it on" if ip in own else "an address of its primary link"
        reason, remedy = view.why(ip)
        problems.append(errors.Problem(f"the node would lose {ip}, {role}: {reason}", hint=remedy))
    lost = [ip for ip in gone if ip in own and ip not in left_to_dhcp]
    moves = {ip: to for ip in lost if (to := view.successor(ip))}

    def is_direct(through: Collection[str]) -> bool:
        return not through or any(host == node or host in own for host in through)

    comparison = view.compare_paths()
    for ip in [] if gone else dict.fromkeys(guarded):
        comparison.check_address(ip)
        comparison.check_way_out(ip)
    callers = dict.fromkeys([host for host in endpoints if host not in own], "its endpoint")
    callers |= {source: "the address that we come from"} if is_direct(endpoints) else {}
    for ip in own if node in own and not gone else ():
        for caller, who in [] if comparison.problems else callers.items():
            comparison.check_way_back(ip, caller, who)
    direct = is_direct(endpoints if later_endpoints is None else later_endpoints)
    closed, doubts = firewall.check(change, own, source, direct=direct)
    problems += dict.fromkeys(comparison.problems)
    kept = [ip for ip in dict.fromkeys(guarded) if ip not in gone]
    way_in = arrival.check(change, view.after, kept, callers if node in own else (), is_known=node in own)
    problems, closed, doubts = problems + way_in.problems, closed + way_in.closed, doubts + way_in.doubts
    doubts += [f"{ip} is fixed now, and stays only if DHCP gives the same address" for ip in left_to_dhcp]
    return Forecast(
        problems,
        frozenset(lost),
        moves,
        closed,
        comparison.doubts + doubts,
        needs_trial=comparison.is_grave or bool(left_to_dhcp),
        needs_yes=bool(left_to_dhcp),
    )


def _forecast_declared_move(
    view: "_View", change: changes.Change, booted: list[str], destination: str, source: str, own: list[str]
) -> Forecast:
    """Whatever differs from the way that works now, beyond the address itself, is a doubt."""
    comparison = view.compare_paths()
    for ip in booted:
        comparison.check_move(ip, destination)
    closed, doubts = firewall.check(change, [destination] if own else [], source, direct=True)
    way_in = arrival.check(change, view.after, [destination], [source], is_known=True)
    closed, doubts = closed + way_in.closed, doubts + way_in.doubts
    return Forecast(
        [*dict.fromkeys(comparison.problems), *way_in.problems],
        frozenset(own),
        dict.fromkeys(own, destination),
        closed,
        comparison.doubts + doubts,
        is_declared_move=True,
    )


class _View:
    """A node's network as it is `now`, and `after` the new config."""

    def __init__(self, change: changes.Change, dialled: Collection[str]) -> None:
        self._change, self.new, self.old = change, change.new, change.old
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
        return (
            not paths.is_foreign(ip, self.now, self.explained)
            or bool(self._master(link))
            or bool(state.passthru_of(link, self.after.links))
            or self._is_switched_off(link)
        )

    def may_be_leased(self, ip: str) -> bool:
        """Whether a fixed address gives way to DHCP on the same wire, whose lease nobody has seen."""
        if ":" in ip or not self.old or not _home_of(ip, self.old) or _home_of(ip, self.new):
            return False
        wire = routing.wire_of(self.now, self.places[ip])
        return any(
            4 in link.dhcp
            and routing.wire_of(self.after, name) == wire
            and state.has_carrier(self.after.links[name])
            and not self._master(name)
            and not any(home == name and ":" not in each for each, home in self.after.ips.items())
            for name, link in self.new.links.items()
            if name in self.after.links
        )

    def _master(self, link: str) -> str:
        links = self.after.links
        return state.master_of(link, links) if state.is_port(links.get(link, {})) else ""

    def _parent_of(self, link: str) -> str:
        return self.new.links[link].parent if link in self.new.links else ""

    def _is_switched_off(self, link: str) -> bool:
        return link in self.new.links and not self.new.links[link].up

    def why(self, ip: str) -> tuple[str, str]:
        """The reason, and what would keep the address."""
        link = self.places[ip]
        if master := self._master(link):
            reason = f"{link} becomes a member of {master}, and the address is not restated there"
            return reason, f"put the address on {master}"
        if taker := state.passthru_of(link, self.after.links):
            return (
                f"{taker} is in mode passthru, and takes all traffic of {link}",
                f"put the address on {taker}",
            )
        if self._is_switched_off(link):
            return f"the config takes {link} down", f"leave {link} up"
        if home := _home_of(ip, self.new):
            reason = f"it is put on {home}, which would be absent or have no carrier"
            parent = self._parent_of(self.new.link_name(home))
            if parent and (master := self._master(parent)):
                return f"it is put on {home}, whose parent {parent} is a member of {master}", (
                    f"make {master} the parent"
                )
            return reason, f"check {home} and its {f'parent, {parent}' if parent else 'cable'}"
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
            and self.new.is_own(home)
        ]

        def rank(other: str) -> tuple[int, bool]:
            return homes.index(places[other]) if places[other] in homes else len(homes), other in self.places

        return min(fitting, key=rank, default="")

    def compare_paths(self) -> paths.Comparison:
        policy = self.old.routing_policy if self.old else routing.Policy()
        now, explained = paths.Side(self.now, policy), paths.Side(self.explained, policy)
        return paths.Comparison(self._change, now, explained, paths.Side(self.after, self.new.routing_policy))


def _home_of(ip: str, machine: machines.Machine) -> str:
    """The link that a config states an address on, as the config calls it."""
    stated = (address for link in machine.links.values() for address in link.addresses)
    return next((address.link_name for address in stated if str(address.prefix.ip) == ip), "")
