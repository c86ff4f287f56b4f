"""Two nodes of one project with one hostname or address."""

from collections.abc import Mapping
from typing import NamedTuple

from ... import errors
from ...talos import superseded
from .. import model


class Claim(NamedTuple):
    """A hostname, an address or a VIP of a node; `what` says which."""

    what: str
    value: str
    where: errors.Location


# All that is kept of a node's config. It holds no part of the tree, and can be pickled.
Summary = tuple[Claim, ...]


def summarise(machine: model.Machine) -> Summary:
    """List the hostname and the addresses that a node claims."""
    claims = [Claim("VIP", str(vip.ip), vip.origin.where) for vip in machine.vips]
    for link in machine.links.values():
        # Addresses on a dummy or loopback link are shared on purpose, for anycast or a node-local service.
        for address in link.addresses if link.kind != "dummy" and link.name != "lo" else ():
            if not address.prefix.ip.is_link_local and not address.prefix.ip.is_loopback:
                claims.append(Claim("address", str(address.prefix.ip), address.origin.where))
    name, _, origin = machine.hostname
    if origin:
        # Kubernetes knows a node by the name's first label, unless told otherwise.
        in_full = superseded.find_setting(machine.config, "machine.kubelet.registerWithFQDN")
        claims.append(Claim("hostname", (name if in_full else name.partition(".")[0]).lower(), origin.where))
    return tuple(claims)


def check(nodes: Mapping[str, Summary]) -> list[errors.Problem]:
    """Report each hostname or address that two nodes claim. They may share a VIP.

    `nodes` is keyed by the name that messages should use.
    """
    first: dict[tuple[bool, str], tuple[str, Claim]] = {}
    problems = []
    for name, claims in nodes.items():
        for claim in claims:
            owner, earlier = first.setdefault((claim.what == "hostname", claim.value), (name, claim))
            if owner != name and (claim.what, earlier.what) != ("VIP", "VIP"):
                message = f"this {claim.what} of node {name} is also the {earlier.what} of node {owner}"
                if earlier.where == claim.where:
                    hint = "both get it from this line; set it for each node on its own"
                    problems.append(errors.Problem(message, claim.where, hint))
                else:
                    problems.append(errors.Problem(f"{message} ({earlier.where})", claim.where))
    return list(dict.fromkeys(problems))
