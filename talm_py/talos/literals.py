"""The text forms of Go's and Talos's scalar types. Each parser raises ValueError on bad text."""

import base64
import functools
import ipaddress
import re
from decimal import Decimal
from typing import NamedTuple

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Interface = ipaddress.IPv4Interface | ipaddress.IPv6Interface
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9}
_NANOSECONDS |= {"m": 60 * 10**9, "h": 3600 * 10**9}
_DURATION_PART = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h)")
_SIZE = re.compile(r"([0-9.,]+)\s*(?:([kmgtpe])(i?))?b?\s*", re.IGNORECASE)
_URL = re.compile(r"(?:([a-zA-Z][a-zA-Z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?")
_HOST = re.compile(r"(\[[0-9a-fA-F:.]+(?:%25[^\]]+)?\]|[^ \[\]\\^`{|}%]*?)(?::([0-9]*))?")
_USER_INFO = re.compile(r"[\w.:~!$&'()*+,;=%@-]*", re.ASCII)
_BAD_ESCAPE = re.compile(r"%(?![0-9a-fA-F]{2})")


class URL(NamedTuple):
    """The parts of a URL, without its credentials and fragment."""

    scheme: str
    host: str
    port: str
    path: str
    query: str


def duration(text: str) -> int:
    """Parse a Go duration, such as `1h30m`, to nanoseconds."""
    body = text[1:] if text[:1] in ("+", "-") else text
    if body != "0" and (not body or _DURATION_PART.sub("", body)):
        raise ValueError(text)
    total = sum(int(Decimal(number) * _NANOSECONDS[unit]) for number, unit in _DURATION_PART.findall(body))
    if total >= 2**63:
        raise ValueError(text)
    return -total if text.startswith("-") else total


def spell_duration(nanoseconds: int) -> str:
    """Write a duration as Go does, such as `1h30m0s`."""
    if nanoseconds < 0:
        return "-" + spell_duration(-nanoseconds)
    for unit in ("ns", "µs", "ms"):
        if 0 < nanoseconds < 1000 * _NANOSECONDS[unit]:
            return f"{(Decimal(nanoseconds) / _NANOSECONDS[unit]).normalize():f}{unit}"
    minutes, rest = divmod(nanoseconds, _NANOSECONDS["m"])
    hours, minutes = divmod(minutes, 60)
    lead = f"{hours}h{minutes}m" if hours else f"{minutes}m" if minutes else ""
    return f"{lead}{(Decimal(rest) / 10**9).normalize():f}s"


def byte_size(text: str) -> int:
    """Parse a size, such as `10GB` or `1.5 GiB`, to bytes."""
    match = _SIZE.fullmatch(text)
    if not match:
        raise ValueError(text)
    power = "kmgtpe".index(match[2].lower()) + 1 if match[2] else 0
    size = float(match[1].replace(",", "")) * (1024 if match[3] else 1000) ** power
    if size >= 2**64:
        raise ValueError(text)
    return int(size)


def binary(text: str) -> bytes:
    """Decode standard padded base64, in which line breaks are ignored."""
    joined = text.replace("\n", "").replace("\r", "")
    if len(joined) % 4:
        raise ValueError("not padded")
    return base64.b64decode(joined, validate=True)


@functools.lru_cache(maxsize=4096)
def address(text: str) -> Address:
    """Parse an IPv4 or IPv6 address."""
    return ipaddress.ip_address(text)


@functools.lru_cache(maxsize=4096)
def prefix(text: str) -> Interface:
    """Parse an address with its prefix length, which is required and is a number."""
    if not re.fullmatch(r"[^/%]+/(0|[1-9][0-9]{0,2})", text):
        raise ValueError(text)
    return ipaddress.ip_interface(text)


def is_subnet(text: str) -> bool:
    """Tell whether a prefix has no host bits set."""
    return prefix(text).ip == prefix(text).network.network_address


def spell_address(ip: Address) -> str:
    """Write an address as Go does, which keeps the dots of an IPv4-mapped one."""
    mapped = getattr(ip, "ipv4_mapped", None)
    return f"::ffff:{mapped}" if mapped else str(ip)


def spell_prefix(interface: Interface) -> str:
    """Write an address and its prefix length as Go does."""
    return f"{spell_address(interface.ip)}/{interface.network.prefixlen}"


def port(text: str) -> int:
    """Parse a port number, from 0 to 65535."""
    if not re.fullmatch("[0-9]{1,9}", text) or int(text) > 65535:
        raise ValueError(text)
    return int(text)


def has_bare_ipv6_host(text: str) -> bool:
    """Tell whether an http or https URL has colons in its host, and no brackets around them."""
    return bool(re.match(r"https?://([^/?#]*@)?[^/?#@\[:]*:[^/?#@]*:[^/?#@]*([/?#]|$)", text, re.IGNORECASE))


def url(text: str) -> URL:
    """Split a URL as Go's parser does, which takes nearly anything."""
    match = _URL.fullmatch(text)
    if not match or re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError(text)
    scheme, authority, path, query, fragment = match.groups("")
    user, _, host_and_port = authority.rpartition("@")
    host = _HOST.fullmatch(host_and_port)
    if not host or not _USER_INFO.fullmatch(user) or (not scheme and ":" in path.partition("/")[0]):
        raise ValueError(text)
    opaque = bool(scheme) and not path.startswith("/")
    bad_port = host[2] is None and ":" in host[1] and not host[1].startswith("[")
    if bad_port or _BAD_ESCAPE.search(f"{user} {'' if opaque else path} {fragment}"):
        raise ValueError(text)
    return URL(scheme.lower(), host[1].strip("[]"), host[2] or "", path, query)


def is_dns_subdomain(text: str) -> bool:
    """Tell whether a text is a lower-case DNS name, as Kubernetes wants for its objects."""
    label = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
    return len(text) <= 253 and re.fullmatch(rf"{label}(\.{label})*", text) is not None
