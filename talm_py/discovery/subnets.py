"""The subnets that the kubelet and etcd take a node's address from, where the values name none."""

from .. import errors
from ..talos import literals
from ..yamltree import nodes
from . import plan, profile, topology, vips


def derive(
    node: profile.Profile | None, network: topology.Topology, values: nodes.Map, notes: list[errors.Problem]
) -> list[str]:
    """Return the IPv4 subnets of the link that leads out, or its IPv6 ones on a node with no IPv4 at all.

    Raises with the cause if there are none, unless the node is not known.
    """
    uplinks = [network.primary] if network.primary else _find_other_uplinks(node, network)
    carried = uplinks[0].carried if len(uplinks) == 1 else []
    found: list[literals.Interface] = [address for address in carried if address.version == 4]
    if not found and node is None:
        found = carried
        notes += _warn_of_ipv4_cluster(values) if carried else []
    if not found and node:
        _refuse_vip_as_address(node, uplinks, values)
        has_ipv4 = any(address.version == 4 for link in network.links for address in link.carried)
        if has_ipv4 or not carried:
            raise plan.value_error(
                values.find("advertisedSubnets"),
                f"advertisedSubnets is empty, and cannot be derived from the node: {_explain(uplinks)}",
                "list the subnet that the nodes reach each other on in `advertisedSubnets`",
            )
        found = carried
        notes += _warn_of_ipv4_cluster(values)
    return list(dict.fromkeys(str(address.network) for address in found))


def _find_other_uplinks(node: profile.Profile | None, network: topology.Topology) -> list[plan.Link]:
    """The links with a default route that is learnt from a router, or split in halves. IPv4's come first.

    With no way out at all, the one link that is declared with an address stands in.
    """
    ways_out = {
        (route.version, link.name)
        for link in (node.links.values() if node else ())
        for route in link.routes
        if route.learnt_by or (route.destination and route.destination.prefixlen == 1)
    }
    family = min((version for version, _ in ways_out), default=0)
    declared = [link for link in network.links if link.declared and link.fixed]
    return [link for link in network.links if (family, link.name) in ways_out] or declared[
        : len(declared) == 1
    ]


def _explain(uplinks: list[plan.Link]) -> str:
    if len(uplinks) > 1:
        return (
            f"it has default routes on {' and '.join(link.name for link in uplinks)}, and none is the primary"
        )
    return f"its primary link {uplinks[0].name} has no IPv4 address" if uplinks else "it has no default route"


def _refuse_vip_as_address(node: profile.Profile, uplinks: list[plan.Link], values: nodes.Map) -> None:
    seen = (node.links[link.name] for link in uplinks if link.name in node.links)
    own = {address.prefix.ip for link in seen for address in link.addresses}
    for ip, written in vips.addresses(values).items():
        if ip in own and ip.version == 4:
            hint = "a VIP moves between nodes, so it must be an address that none of them has"
            raise plan.value_error(written, f"the VIP {ip} is this node's only IPv4 address", hint)


def _warn_of_ipv4_cluster(values: nodes.Map) -> list[errors.Problem]:
    """Kubernetes takes its address family from the first subnet of each list."""
    firsts = ((key, subnet) for key in ("podSubnets", "serviceSubnets") for subnet in values.scalars(key)[:1])
    return [
        errors.Problem(
            f"the node has only IPv6 addresses, and `{key}` starts with an IPv4 subnet",
            subnet.where,
            "Kubernetes needs the node's address family here: list an IPv6 subnet first",
        )
        for key, subnet in firsts
        if ":" not in subnet.text
    ]
