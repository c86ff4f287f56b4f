"""Which node to talk to, and the ways to reach it. Cheap to import: nothing here dials."""

import base64
import dataclasses
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .. import errors
from . import talosconfig

DEFAULT_PORT = 50000

_FORM = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[\w.-]+))(?::(?P<port>\d{1,5}))?", re.ASCII)


class Address(NamedTuple):
    """A host and a port."""

    host: str
    port: int = DEFAULT_PORT

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Route(NamedTuple):
    """An address to dial, and the node that it must forward to, if it is not the node itself."""

    endpoint: Address
    forward_to: str | None = None


@dataclass(frozen=True)
class Target:
    """A node. With no credentials it is in maintenance mode; with no endpoints it is dialled itself."""

    node: str
    endpoints: tuple[str, ...]
    credentials: talosconfig.Credentials | None
    fingerprints: tuple[str, ...] = ()
    skip_verify: bool = False
    timeout: float = 30.0  # seconds for one try of one call
    connect_timeout: float = 5.0  # short, so that a dead endpoint soon gives way to the next

    def __post_init__(self) -> None:
        for fingerprint in self.fingerprints:
            _check_fingerprint(fingerprint)

    @property
    def maintenance(self) -> bool:
        return self.credentials is None

    def moved(self, moves: Mapping[str, str]) -> "Target":
        """Return this target with each host in `moves` at its new address."""
        endpoints = tuple(moved(endpoint, moves) for endpoint in self.endpoints)
        return dataclasses.replace(self, node=moved(self.node, moves), endpoints=endpoints)

    def routes(self) -> list[Route]:
        """List the ways to the node, best first."""
        node = parse_address(self.node)
        if self.maintenance or not self.endpoints:
            # A node in maintenance mode ignores forwarding, so any other endpoint would answer as itself.
            return [Route(node)]
        found = []
        for endpoint in map(parse_address, self.endpoints):
            # Forwarding cannot carry a port. Where only the port tells two machines apart (NAT, a
            # tunnel), the endpoint would take the request for its own.
            same_host = endpoint.host == node.host and node.port != DEFAULT_PORT
            found.append(Route(node) if endpoint == node or same_host else Route(endpoint, node.host))
        return sorted(dict.fromkeys(found), key=lambda route: route.forward_to is not None)


def parse_address(text: str) -> Address:
    """Read `host`, `host:port`, `https://host[:port]`, a bare IPv6 address, or one in brackets."""
    rest, port = text.strip(), DEFAULT_PORT
    if rest.startswith("https://"):
        rest, port = rest.removeprefix("https://").removesuffix("/"), 443
    if bare := _ipv6(rest):
        return Address(bare, port)
    if match := _FORM.fullmatch(rest):
        host = _ipv6(match["ipv6"]) if match["ipv6"] else match["host"].lower()
        port = int(match["port"] or port)
        if host and port < 65536 and all(0 < len(label) < 64 for label in host.removesuffix(".").split(".")):
            return Address(host, port)
    shown = text.rpartition("@")[2]  # a URL may carry a password
    raise errors.TalmError(
        f"{shown!r} is not a node address", hint="write HOST, HOST:PORT, an IPv6 address or [IPV6]:PORT"
    )


def moved(text: str, moves: Mapping[str, str]) -> str:
    """Return an address with its new host, if `moves` has one, and the same port."""
    try:
        host, port = parse_address(text)
    except errors.TalmError:
        return text
    if host not in moves:
        return text
    return moves[host] if port == DEFAULT_PORT else str(Address(moves[host], port))


def _ipv6(text: str) -> str | None:
    try:
        return str(ipaddress.IPv6Address(text))
    except ValueError:
        return None


def _check_fingerprint(text: str) -> None:
    try:
        valid = len(base64.b64decode(text, validate=True)) == 32
    except ValueError:
        valid = False
    if not valid:
        raise errors.TalmError(
            f"{text!r} is not a certificate fingerprint",
            hint="copy the 44 characters that the node's console shows in maintenance mode",
        )
