"""The way to a node and out of it, before and after a change: what is lost, and what is merely not known to work."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from .. import errors
from ..machine import change as changes
from ..machine import routing, state
from ..talos import literals

# An address of each family that no route of a real network singles out, to stand for the rest of the world.
_ELSEWHERE = {4: "192.88.99.1", 6: "2001:2::1"}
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
        link = self.network.links.get(hop.link, {})
        return state.has_carrier(link) and not state.is_port(link)


class Comparison:
    """Collects the `problems` and `doubts` of one change.

    `explained` is the present as the model has it. What that lacks comes from the platform, and will stay.
    """

    def __init__(self, change: changes.Change, now: Side, explained: Side, after: Side) -> None:
        self.problems: list[errors.Problem] = []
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
            self._doubts.setdefault((old, new), f"{ip} works on {old} now, and moves to {new}")
        for doubt in self._driver_changes(new):
            self._doubts[doubt] = doubt

    def check_way_out(self, ip: str) -> None:
        """Refuse the loss of the default route that an address uses, and doubt another."""
        version = literals.address(ip).version
        self._check_route(ip, _ELSEWHERE[version], "its default route", self._gateway_remedy(version))

    def check_way_back(self, ip: str, caller: str, who: str) -> None:
        """Refuse the loss of the route that answers `caller`, and doubt another."""
        with contextlib.suppress(ValueError):  # a host name
            if literals.address(caller).version == literals.address(ip).version:
                self._check_route(ip, caller, f"its route to {caller}, {who},", "keep that route or subnet")

    def _check_route(self, ip: str, destination: str, what: str, remedy: str) -> None:
        now, after = self._now, self._after
        old = [hop for hop in now.hops(ip, destination) if now.is_connected(hop)]
        new = after.hops(ip, destination)
        # A platform that gives the address gives its routes too.
        may_stay = is_foreign(ip, now.network, self._explained.network) or not self._explained.hops(
            ip, destination
        )
        if not old or (may_stay and not new):
            return
        lost = f"the node would lose {what} {old[0]}"
        usable = [hop for hop in new if after.is_connected(hop)]
        if not usable:
            reason = f": it would send that {new[0]}, which has no carrier" if new else ""
            self.problems.append(errors.Problem(lost + reason, hint=remedy))
        elif all(hop.gateway for hop in old) and all(
            self._is_direct_on_same_wire(hop, old) for hop in usable
        ):
            reason = f": it would look for that address {usable[0]}"
            self.problems.append(
                errors.Problem(lost + reason, hint="check the prefix lengths and the gateways")
            )
        else:
            known = {(hop.gateway, now.wire(hop.link)) for hop in now.hops(ip, destination)}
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
                    text = f"{what.rstrip(',')} goes {old[0]} now, and would go {hop}{below}"
                    self._doubts.setdefault((old[0], hop), text)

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


def is_foreign(ip: str, now: state.Network, explained: state.Network) -> bool:
    """Tell whether an address comes from the platform or a program, and so is not the config's to take."""
    return now.layers.get(ip) in state.LASTING_LAYERS or ip not in explained.ips
