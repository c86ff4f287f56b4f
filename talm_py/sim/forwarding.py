"""A control plane as an endpoint: which node it reaches under a name, and over which connection."""

import contextlib
import ipaddress

from ..machine import firewall, routing
from . import cluster as clusters
from . import listener as listeners
from . import machine as machines
from . import refusals

_Code = refusals.Code
# Clients tell from gRPC's wording that the request went no further.
_NO_ROUTE = (
    'connection error: desc = "transport: Error while dialing: dial tcp {}: connect: no route to host"'
)
_UNTRUSTED = (
    'connection error: desc = "transport: authentication handshake failed: tls: failed to verify certificate: '
    'x509: certificate signed by unknown authority"'
)


class Forwarder:
    """Like Talos, it keeps one connection for each name that it is given, until either end reboots."""

    def __init__(self, listener: listeners.Listener, peers: list[listeners.Listener]) -> None:
        self._own, self._peers = listener, peers
        self._connections: dict[str, tuple[int, int]] = {}

    def reach(self, name: str) -> machines.Machine | None:
        """Return the machine that a request for `name` gets to, or None if its firewall drops it."""
        own = self._own.machine
        if name.count(":") == 1 or name.startswith("["):
            raise refusals.Refusal(_Code.INTERNAL, f"invalid target {name!r}: a node has no port")
        host = _canonical(name)
        if host in ("", "localhost", self._own.address.host) or _answers_at(own, host):
            return own
        if not own.is_controlplane:
            raise refusals.Refusal(_Code.PERMISSION_DENIED, "no request forwarding")
        peer = self._find(host)
        boots = own.boots, peer.machine.boots
        if not self._passes_firewall(peer.machine, host, established=self._connections.get(name) == boots):
            return None
        if not self._trusts(peer.machine):
            raise refusals.Refusal(_Code.UNAVAILABLE, _UNTRUSTED)
        self._connections[name] = boots
        return peer.machine

    def _find(self, host: str) -> listeners.Listener:
        """Machines made from the same facts share an address. Then the one of our own cluster is meant."""
        by_address = [peer for peer in self._peers if _answers_at(peer.machine, host)]
        by_listener = [peer for peer in self._peers if peer.address.host == host and not peer.quiet]
        for peer in sorted(by_address or by_listener, key=lambda peer: not self._trusts(peer.machine)):
            if peer.machine.connected and peer.identity.context():
                return peer
        raise refusals.Refusal(_Code.UNAVAILABLE, _NO_ROUTE.format(f"{host}:{firewall.API_PORT}"))

    def _trusts(self, machine: machines.Machine) -> bool:
        return machine.configured and clusters.os_cas(machine)[0] in clusters.os_cas(self._own.machine)

    def _passes_firewall(self, machine: machines.Machine, host: str, *, established: bool) -> bool:
        destination = host if host in machine.net.ips else machine.net.main_ip
        if machine.drops_all_to(destination):
            return False
        wall = machine.resolved.firewall if machine.resolved else None
        if wall is None or not wall.filters or (established and wall.blocks):
            return True
        net = self._own.machine.net
        hops = routing.next_hops(net, routing.Policy(), destination, destination) if destination else []
        on_the_way = (ip for ip, link in net.ips.items() for hop in hops if hop.link == link)
        source = next((ip for ip in on_the_way if (":" in ip) == (":" in destination)), net.main_ip)
        return wall.admits(source or self._own.address.host, firewall.API_PORT)


def _answers_at(machine: machines.Machine, host: str) -> bool:
    return host in machine.net.ips or (machine.configured and host == machine.hostname.lower())


def _canonical(name: str) -> str:
    with contextlib.suppress(ValueError):
        ip = ipaddress.ip_address(name)
        return str(getattr(ip, "ipv4_mapped", None) or ip)
    return name.lower()
