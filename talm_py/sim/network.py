"""The network resources of a simulated node: those of the model, and the lists that Talos derives from them."""

from ..machine import facts, model
from ..talos import literals

NODE_ADDRESSES = facts.Kind("NodeAddresses.net.talos.dev", "network")


def resources(machine: model.Machine) -> dict[facts.Kind, dict[str, facts.Spec]]:
    """Return the resources that take the place of the facts' own once the node has a config."""
    network = machine.network
    return {
        facts.LINKS: network.links,
        facts.ADDRESSES: network.addresses,
        facts.ADDRESS_SPECS: network.address_specs,
        facts.ROUTES: network.routes,
        facts.HOSTNAME: {"hostname": network.hostname},
        facts.RESOLVERS: {"resolvers": network.resolvers},
        NODE_ADDRESSES: _node_addresses(machine),
    }


def _node_addresses(machine: model.Machine) -> dict[str, facts.Spec]:
    network, vips = machine.network, {str(vip.ip) for vip in machine.vips}
    links, ips = network.links, network.ips
    prefixes = {literals.prefix(status["address"]) for status in network.addresses.values()}
    current = sorted((p for p in prefixes if str(p.ip) in ips), key=lambda p: (p.version, p.ip.packed))

    def is_own(link: str) -> bool:
        return machine.is_own(link) or links[link].get("kind") == "dummy"

    own = [prefix for prefix in current if is_own(ips[str(prefix.ip)])]
    lists = {"default": [prefix for prefix in own if str(prefix.ip) not in vips][:1]}
    for name in ("accumulative", "current", "routed"):
        lists |= {name: current, f"{name}-no-k8s": own}
    return {
        name: {"addresses": list(map(str, found)), "sortAlgorithm": "v1"} for name, found in lists.items()
    }
