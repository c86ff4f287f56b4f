"""Two nodes of one project with one hostname or address."""

from collections.abc import Mapping
from typing import NamedTuple

from ... import errors
from .. import config as configs
from .. import network
from ..validation import fields


class Claim(NamedTuple):
    """`what` is hostname, address or VIP."""

    what: str
    value: str
    where: errors.Location


# All that is kept of a node's config. It holds no part of the tree, and can be pickled.
Summary = tuple[Claim, ...]


def summarise(config: configs.Config) -> Summary:
    findings = fields.Findings(config)
    declared = network.declared(config)
    claims = [Claim("VIP", str(vip.ip), vip.origin.where) for vip in declared.vips]
    for link in declared.links:
        # Addresses on a dummy or loopback link are shared on purpose, for anycast or a node-local service.
        for address, node in link.addresses.items() if link.kind != "dummy" and link.name != "lo" else ():
            if not address.ip.is_link_local and not address.ip.is_loopback:
                claims.append(Claim("address", str(address.ip), node.where))
    name = findings.document("HostnameConfig")["hostname"] or findings.legacy["machine.network.hostname"]
    if name:
        in_full = findings.document("KubeNodeConfig")["registerWithFQDN"]
        in_full = in_full or findings.legacy["machine.kubelet.registerWithFQDN"]
        # Kubernetes knows a node by the name's first label, unless told otherwise.
        claims.append(
            Claim("hostname", (name.text if in_full else name.text.partition(".")[0]).lower(), name.where)
        )
    return tuple(claims)


def check(nodes: Mapping[str, Summary | configs.Config]) -> list[errors.Problem]:
    """`nodes` is keyed by the name that messages should use. Nodes may share a VIP."""
    first: dict[tuple[bool, str], tuple[str, Claim]] = {}
    problems = []
    for name, node in nodes.items():
        for claim in summarise(node) if isinstance(node, configs.Config) else node:
            owner, earlier = first.setdefault((claim.what == "hostname", claim.value), (name, claim))
            if owner != name and (claim.what, earlier.what) != ("VIP", "VIP"):
                message = f"this {claim.what} of node {name} is also the {earlier.what} of node {owner}"
                if earlier.where == claim.where:
                    hint = "both get it from this line; set it for each node on its own"
                    problems.append(errors.Problem(message, claim.where, hint))
                else:
                    problems.append(errors.Problem(f"{message} ({earlier.where})", claim.where))
    return list(dict.fromkeys(problems))
