"""The templates' address filters, with netaddr. It is imported on first use, as few templates need it."""

import operator
import re
from typing import TYPE_CHECKING

from ..talos import literals

if TYPE_CHECKING:
    import netaddr


def ip_is_valid(text: object) -> bool:
    """Tell whether a text is an IPv4 or IPv6 address."""
    try:
        _address(text)
    except ValueError:
        return False
    return True


def cidr_network(cidr: object) -> str:
    """Give the subnet that an address with a prefix length is in."""
    network = _network(cidr)
    return f"{_spell(network.network)}/{network.prefixlen}"


def cidr_contains(cidr: object, ip: object) -> bool:
    """Tell whether a subnet holds an address. One of the other family is never in it."""
    return _address(ip) in _network(cidr)


def cidr_prefix_len(cidr: object) -> int:
    """Give the number after the slash."""
    return int(_network(cidr).prefixlen)


def cidr_ip(cidr: object) -> str:
    """Give the address before the slash."""
    return _spell(_network(cidr).ip)


def cidr_host(cidr: object, number: int) -> str:
    """Give a subnet's address at an offset from its start, or from its end if the offset is negative."""
    network = _network(cidr)
    if number >= network.size or number < -network.size:
        raise ValueError("address out of range")
    return _spell(network[operator.index(number)])  # netaddr would round 1.5 down


def _address(value: object) -> "netaddr.IPAddress":
    import netaddr

    text = str(value)
    # netaddr knows no zone, as in fe80::1%eth0.
    zoned = re.fullmatch("([^%]*:[^%]*)%[^%/]+", text)
    try:
        return netaddr.IPAddress(zoned[1] if zoned else text, flags=netaddr.INET_PTON)
    except (netaddr.AddrFormatError, ValueError):
        raise ValueError(f"{text!r} does not appear to be an IPv4 or IPv6 address") from None


def _network(value: object) -> "netaddr.IPNetwork":
    import netaddr

    # netaddr also takes a netmask, or no prefix length, and Talos takes neither.
    parts = re.fullmatch("([^/%]+)/(0|[1-9][0-9]{0,2})", str(value))
    try:
        if parts:
            return netaddr.IPNetwork(f"{_address(parts[1])}/{parts[2]}")
    except (netaddr.AddrFormatError, ValueError):
        pass
    raise ValueError(f"`{value}` is not in CIDR form")


def _spell(ip: "netaddr.IPAddress") -> str:
    # netaddr writes ::1:0 as ::0.1.0.0, which would not match the same address elsewhere in a config.
    return str(literals.address(str(ip)))
