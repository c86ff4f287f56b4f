"""Sets of IP addresses, and the spellings of MAC addresses. netaddr is slow to import, so it waits for a call."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..talos import literals

if TYPE_CHECKING:
    import netaddr


def ip_set(subnets: Iterable[literals.Network], without: Iterable[literals.Network] = ()) -> "netaddr.IPSet":
    """Return the addresses that are in one of `subnets` and in none of `without`."""
    import netaddr

    return netaddr.IPSet(map(str, subnets)) - netaddr.IPSet(map(str, without))


def spell_mac(text: str) -> str:
    """Write a MAC address as Talos does, in lower case with colons. Any other text gives ""."""
    import netaddr

    return str(netaddr.EUI(text, 48, netaddr.mac_unix_expanded)) if netaddr.valid_mac(text) else ""


def is_mac(text: str) -> bool:
    """Tell whether a text is a MAC address with colons, which no link's name can be."""
    return text.count(":") == 5 and bool(spell_mac(text))


def link_local(mac: str) -> literals.Interface | None:
    """Return the link-local IPv6 address that the kernel derives from a MAC address."""
    return autoconfigured(mac, literals.address("fe80::"))


def autoconfigured(mac: str, near: literals.Address) -> literals.Interface | None:
    """Return the IPv6 address that the kernel derives from a MAC address, in the /64 that holds `near`."""
    import netaddr

    return literals.prefix(f"{netaddr.EUI(mac).ipv6(int(near) >> 64 << 64)}/64") if spell_mac(mac) else None
