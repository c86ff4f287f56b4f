"""Would the new firewall still let us call the Talos API?"""

import contextlib
import ipaddress
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from .. import errors
from ..machine import change as changes
from ..machine import firewall, state

if TYPE_CHECKING:
    import netaddr

_PORT = firewall.API_PORT


class Verdict(NamedTuple):
    """`closed` refuses the change. A doubt is what only a trial can settle."""

    closed: list[errors.Problem]
    doubts: list[str]


def check(change: changes.Change, dialled: Collection[str], source: str, *, direct: bool) -> Verdict:
    """Hold the firewall against the way that we reach the node.

    `dialled` are the node's own addresses among those that we use, none behind NAT or a host name. `source` is our
    end of the connection. Unless we dial the node `direct`, only an endpoint needs to be let in.
    """
    new = change.new.firewall
    places = state.read(change.live).ips
    if not new.filters or any(places.get(ip) in firewall.TRUSTED_LINKS for ip in dialled):
        return Verdict([], [])
    versions = {ipaddress.ip_address(ip).version for ip in dialled or places}
    version = versions.pop() if len(versions) == 1 else None

    def sources(wall: firewall.Firewall) -> "netaddr.IPSet":
        return (
            wall.sources_to(next(iter(dialled)), _PORT)
            if len(dialled) == 1
            else wall.sources(_PORT, version=version)
        )

    admitted = sources(new)
    where, remedy = new.blame(_PORT)
    if not admitted and (direct or not change.new.has_kubespan):
        whom = f"every IPv{version} address" if new.sources(_PORT) else "everyone"
        return Verdict([errors.Problem(f"{closes_api()} to {whom}", where, remedy)], [])
    before = sources(change.old.firewall) if change.old else firewall.everywhere(version)
    if not direct or before <= admitted:
        return Verdict([], [])
    listed = ", ".join(map(str, admitted.iter_cidrs()[:4])) + ", ..." * (len(admitted.iter_cidrs()) > 4)
    if not (_is_seen_as(source, dialled) and source in before):
        return Verdict(
            [], [f"the firewall lets only {listed} call the API, and our address there is not known"]
        )
    message = f"{closes_api()} to {source}, the address that we come from; it admits {listed}"
    return Verdict([] if source in admitted else [errors.Problem(message, where, remedy)], [])


def closes_api() -> str:
    """Begin the message on a firewall that closes the API."""
    return f"the firewall would close the Talos API (port {_PORT})"


def _is_seen_as(source: str, dialled: Collection[str]) -> bool:
    """Whether the node likely sees our own address. Between a private one and a public node there is NAT."""
    with contextlib.suppress(ValueError):
        ours = ipaddress.ip_address(source)
        theirs = [ip for ip in map(ipaddress.ip_address, dialled) if ip.version == ours.version]
        return any(
            ours.is_loopback == ip.is_loopback and (ours.is_global or not ip.is_global) for ip in theirs
        )
    return False
