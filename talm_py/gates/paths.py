"""The way to a node and out of it, before and after a change: what is lost, and what is merely not known to work."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from .. import errors
from ..machine import change as changes
from ..machine import declarations, facts, routing, state
from ..talos import literals

# Addresses far apart, which stand for the rest of the world in route lookups. None is ever dialled.
_ELSEWHERE = {
    4: ("24.0.0.1", "88.0.0.1", "152.0.0.1", "216.0.0.1"),
    6: ("2003::1", "2400::1", "2600::1", "2a00::1"),
}
_ANY_SOURCE = {4: "0.0.0.0", 6: "::"}
_DRIVER_ARGUMENTS = ("module_blacklist", "modprobe.blacklist")


class Side(NamedTuple):
    """A node's network at one time."""

    network: state.Network
    policy: routing.Policy

    def hops(self, source: str, destination: str) -> list[routing.Hop]:
        """Return where a packet goes."""
        return routing.next_hops(self.network, self.policy, source, destination)

    def wire(self, link: str) -> routing.Wire:
        """Return what the switch sees of a link."""
        return routing.wire_of(self.network, link)

    def is_connected(self, hop: routing.Hop) -> bool:
        """Tell whether a hop leaves on a link that carries packets."""
        return state.carries(hop.link, self.network.links)


class Comparison:
    """Collects the `problems` and `doubts` of one change.

    `explained` is the present as the model has it. What that lacks comes from the platform, and will stay.
    """

    def __init__(self, change: changes.Change, now: Side, explained: Side, after: Side) -> None:
        self.problems: list[errors.Problem] = []
        self.is_grave = False  # a doubt is so likely a lock-out that only a trial may settle it
        self._doubts: dict[object, str] = {}
        self._change, self._now, self._explained, self._after = change, now, explained, after

    @property
    def doubts(self) -> list[str]:
        return list(self._doubts.values())

    def check_address(self, ip: str) -> None:
        """Doubt an address that stays, but on other NICs, another VLAN or another bond."""
        if ip not in self._after.network.ips:
            return
        old, new = (side.wire(side.network.ips[ip]) for side in (self._now, self._after))
        if old != new:
            self.is_grave |= self._is_unseen(new)
            self._doubts.setdefault((old, new), f"{ip} works on {old} now, and moves to {new}")
        for doubt in self._driver_changes(new):
            self._doubts[doubt] = doubt

    def check_move(self, ip: str, to: str) -> None:
        """Doubt a move from one address to another, unless it is from a lease, in one subnet, by the same way out."""
        now, after = self._now, self._after
        old, new = now.wire(now.network.ips[ip]), after.wire(after.network.ips[to])
        doubts = list(self._driver_changes(new))
        if old != new:
            doubts.append(f"{ip} works on {old} now, and {to} goes on {new}")
        subnets = [_subnet_of(ip, now.network), _subnet_of(to, after.network)]
        if subnets[0] != subnets[1]:
            doubts.append(f"it is in {subnets[0]} now, and moves to {subnets[1]}")
        if now.network.layers.get(ip) != "operator":
            doubts.append(
                f"it has {ip}, which is no DHCP lease, and is declared as {to}: is it the right machine?"
            )
        gateways = [
            {hop.gateway for hop in side.hops(own, _ELSEWHERE[literals.address(own).version][0])}
            for side, own in ((now, ip), (after, to))
        ]
        if gateways[0] != gateways[1]:
            was, will = (", ".join(sorted(each)) or "none" for each in gateways)
            doubts.append(f"its gateway is {was} now, and would be {will}")
        self._doubts |= {doubt: doubt for doubt in doubts}

    def check_way_out(self, ip: str) -> None:
        """Refuse the loss of the default route that an address uses, and doubt another."""
        version = literals.address(ip).version
        # Replies keep the address that was called. The node's own connections have none yet when they are routed.
        for source in (ip, _ANY_SOURCE[version]):
            losses = [self._compare(ip, source, each, "its default route") for each in _ELSEWHERE[version]]
            if 2 * losses.count("") <= len(losses):
                self.problems.append(errors.Problem(max(losses), hint=self._gateway_remedy(version)))
                return

    def check_way_back(self, ip: str, caller: str, who: str) -> None:
        """Refuse the loss of the route that answers `caller`, and doubt another."""
        with contextlib.suppress(ValueError):  # a host name
            is_same_family = literals.address(caller).version == literals.address(ip).version
            if is_same_family and (loss := self._compare(ip, ip, caller, f"its route to {caller} ({who})")):
                hint = "keep that route, and check the prefix lengths and the gateways"
                self.problems.append(errors.Problem(loss, hint=hint))

    def _compare(self, ip: str, source: str, destination: str, what: str) -> str:
        """Say how the route to a destination is lost, or return "" and note any doubt."""
        now, after = self._now, self._after
        old = [hop for hop in now.hops(source, destination) if now.is_connected(hop)]
        new = after.hops(source, destination)
        # A platform that gives the address gives its routes too.
        is_foreign_route = not self._explained.hops(source, destination)
        if not old or (
            not new and (is_foreign_route or is_foreign(ip, now.network, self._explained.network))
        ):
            return ""
        lost = f"the node would lose {what} {old[0]}"
        usable = [hop for hop in new if after.is_connected(hop)]
        if not new and (link := self._may_lease_gateway(ip)):
            self.is_grave = True
            self._doubts[link] = (
                f"{what} goes {old[0]} now, and would be whatever DHCP gives {link}, if anything"
            )
        elif not usable:
            return lost + (f": it would send that {new[0]}, which has no carrier" if new else "")
        elif all(hop.gateway for hop in old) and all(
            self._is_direct_on_same_wire(hop, old) for hop in usable
        ):
            return f"{lost}: it would look for that address {usable[0]}"
        else:
            known = {(hop.gateway, now.wire(hop.link)) for hop in now.hops(source, destination)}
            # An address that moves has been named already.
            moved = {
                (hop.gateway, after.wire(after.network.ips.get(ip, "")))
                for hop in old
                if self._moves(ip, hop)
            }
            for hop in new:
                if (hop.gateway, after.wire(hop.link)) not in known | moved:
                    wire = after.wire(hop.link)
                    below = f" ({wire})" if str(wire) != hop.link else ""
                    text = f"{what} goes {old[0]} now, and would go {hop}{below}"
                    self._doubts.setdefault((old[0], hop), text)
                    self.is_grave |= self._is_unseen(wire)
        return ""

    def _may_lease_gateway(self, ip: str) -> str:
        """Name a link whose DHCP may give a default route that the facts cannot show.

        Either DHCP is new there, or its route lost to another of the same metric, of which the kernel takes only one.
        """
        now, old = self._now.network, self._change.old
        metrics = {route.get("priority") for route in now.main_routes if not route.get("dst")}
        for name, link in self._change.new.links.items() if ":" not in ip else ():
            client = link.dhcp.get(4)
            if not client or client.ignore_routes or not self._after.is_connected(routing.Hop(name, "")):
                continue
            before = old.links[name].dhcp.get(4) if old and name in old.links else None
            is_new = before is None if old else name not in now.links
            leases = (each for each, home in self._after.network.ips.items() if home == name)
            is_leased = any(now.layers.get(each) == "operator" for each in leases)
            if is_new or (is_leased and (before or declarations.Dhcp()).metric in metrics):
                return name
        return ""

    def _is_unseen(self, wire: routing.Wire) -> bool:
        """Whether none of the NICs is known to have a cable."""
        return not any(state.has_carrier(self._now.network.links.get(nic, {})) for nic in wire.nics)

    def _moves(self, ip: str, hop: routing.Hop) -> bool:
        return self._now.network.ips.get(ip) == hop.link

    def _is_direct_on_same_wire(self, hop: routing.Hop, old: list[routing.Hop]) -> bool:
        is_direct = not hop.gateway or hop.gateway in self._after.network.ips
        return is_direct and any(self._after.wire(hop.link) == self._now.wire(each.link) for each in old)

    def _gateway_remedy(self, version: int) -> str:
        for link in self._change.new.links.values():
            for route in link.routes:
                is_default = route.destination is None and route.version == version
                if (
                    is_default
                    and route.gateway
                    and not any(route.gateway in a.prefix.network for a in link.addresses)
                ):
                    return f"the new gateway {route.gateway} is in no subnet of {link.name}"
                if is_default and route.table != "main":
                    return (
                        f"the new default route is in table {route.table}, and the node needs one in `main`"
                    )
        return "restate the route with its gateway"

    def _driver_changes(self, wire: routing.Wire) -> Iterator[str]:
        """What takes a NIC from its driver, or changes its name at the first boot."""
        config, running = self._change.config, self._change.running
        arguments = [each.text for each in config.legacy.scalars("machine", "install", "extraKernelArgs")]
        for name in sorted(wire.nics):
            nic = self._after.network.links[name]
            for rebind in config.all("PCIDriverRebindConfig"):
                driver = rebind.body.text("targetDriver")
                if rebind.name == nic.get("busPath") and driver != nic.get("driver"):
                    yield f"{rebind} hands {name} to the driver {driver}"
            for argument in arguments if running is None else ():
                key, _, value = argument.partition("=")
                takes = (key in _DRIVER_ARGUMENTS and nic.get("driver") in value.split(",")) or (
                    key == "vfio-pci.ids" and str(nic.get("pciID")).lower() in value.lower().split(",")
                )
                if takes:
                    yield f"the kernel argument {argument} takes {name} from its driver"
                elif argument == "net.ifnames=0" and self._is_named(name) and not name.startswith("eth"):
                    yield f"the kernel argument {argument} renames {name}, which the config names"

    def _is_named(self, nic: str) -> bool:
        new = self._change.new
        return nic in new.links and not new.links[nic].has_default_dhcp and nic not in new.aliases


def _subnet_of(ip: str, network: state.Network) -> literals.Network:
    spec = next(each for each in network.addresses.values() if state.ip_of(each) == ip)
    return literals.prefix(spec["address"]).network


def is_foreign(ip: str, now: state.Network, explained: state.Network) -> bool:
    """Tell whether an address comes from the platform or a program, and so is not the config's to take."""
    return now.layers.get(ip) in state.LASTING_LAYERS or ip not in explained.ips


def check_outcome(change: changes.Change, reported: facts.Facts) -> str:
    """Say what a node on trial shows that the trial would otherwise miss, or return "".

    The kernel keeps the first of two routes with one destination and metric. So a new route can go untried now, and
    win after a boot.
    """
    before, now = state.read(change.live), state.read(reported)
    for family in {route.get("family") for route in before.main_routes if not route.get("dst")}:
        was_expected = any(
            r.get("family") == family and not r.get("dst") for r in change.new.network.main_routes
        )
        is_leased = family == "inet4" and any(4 in link.dhcp for link in change.new.links.values())
        if (was_expected or is_leased) and not _routes_to(now, "", family):
            return "it has no default route"
    known = (
        {route.target for link in change.old.links.values() for route in link.routes} if change.old else set()
    )
    for link in change.new.links.values():
        for route in (route for route in link.routes if route.table == "main" and route.target not in known):
            found = _routes_to(now, str(route.destination or ""), f"inet{route.version}")
            rivals = [each for each in found if each.get("priority") == route.metric]
            if rivals and all((each.get("gateway") or "") != str(route.gateway or "") for each in rivals):
                rival = routing.Hop(rivals[0].get("outLinkName") or "", rivals[0].get("gateway") or "")
                return (
                    f"its route {routing.Hop(link.name, str(route.gateway or ''))} went untried, as the one "
                    f"{rival} has the same metric; give it another `metric`"
                )
    return ""


def _routes_to(network: state.Network, destination: str, family: object) -> list[facts.Spec]:
    return [
        r for r in network.main_routes if (r.get("dst") or "") == destination and r.get("family") == family
    ]
