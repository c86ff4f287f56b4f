"""Prove that a node on trial still takes new connections, although an endpoint would go on using an old one.

A firewall that blocks by default lets open connections live, and an endpoint keeps one open to each node. It keeps
one for each spelling of the node's name, though. So a spelling that nobody has used makes it dial anew.
"""

import ipaddress
import secrets

from ...api import client, failures
from ...api import target as targets
from ...fleet import watch

_SECONDS = 5.0


class _Respelled(targets.Target):
    def routes(self) -> list[targets.Route]:
        return [
            route._replace(forward_to=route.forward_to and respell(route.forward_to))
            for route in super().routes()
        ]


def is_forwarded(target: targets.Target) -> bool:
    """Tell whether a call to the node may go through an endpoint."""
    return any(route.forward_to for route in target.routes())


async def takes_new_connections(target: targets.Target, seconds: float = _SECONDS) -> bool:
    """Call the node over a connection that did not exist before, and tell whether it answered."""
    fresh = _Respelled(**vars(target))
    try:
        async with client.connect(watch.shorten_deadline(fresh, min(seconds, _SECONDS))) as node:
            await node.version()
    except failures.ApiError:
        return False
    return True


def respell(host: str) -> str:
    """Write a host in one of its many equal forms, at random: an IPv4 address as IPv6, with zeros and capitals."""
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        spelled = host
    else:
        packed = ip.packed if ip.version == 6 else bytes(10) + b"\xff\xff" + ip.packed
        groups = (int.from_bytes(packed[at : at + 2]) for at in range(0, 16, 2))
        spelled = ":".join(f"{group:x}".zfill(1 + secrets.randbelow(4)) for group in groups)
    return "".join(secrets.choice((letter, letter.upper())) for letter in spelled)
