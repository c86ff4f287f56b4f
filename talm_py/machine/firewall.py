"""A machine's ingress firewall: who may open a connection to which port. No port is exempt, not even the API's."""

import ipaddress
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from .. import errors
from ..talos import config as configs
from ..talos import literals
from ..yamltree import nodes
from . import addresses, subnets

if TYPE_CHECKING:
    import netaddr

# Whatever arrives on these links passes.
TRUSTED_LINKS = ("lo", "siderolink", "kubespan")
API_PORT = 50000
KINDS = ("NetworkDefaultActionConfig", "NetworkRuleConfig", "NetworkLinkIngressConfig")
_EVERYWHERE = {4: "0.0.0.0/0", 6: "::/0"}
_DESTINATIONS = "destinationAddresses"
# IPv6 has no ARP: a neighbour asks for an address at the group in here that ends like it.
_SOLICITED = ipaddress.IPv6Network("ff02::1:ff00:0/104")


class Rule(NamedTuple):
    """One NetworkRuleConfig. Its sources are all its `subnets` less all its `exceptions`."""

    name: str
    protocol: str
    ports: tuple[range, ...]
    subnets: tuple[literals.Network, ...]
    exceptions: tuple[literals.Network, ...]
    where: errors.Location


class Firewall(NamedTuple):
    """With `blocks`, only what a rule admits passes. Without, a rule keeps all others from its ports.

    Under `blocks` a connection that is open already stays open. Otherwise a rule cuts it too.
    """

    blocks: bool
    rules: tuple[Rule, ...]
    where: errors.Location | None
    cluster_subnets: tuple[literals.Network, ...] = ()

    @property
    def filters(self) -> bool:
        return self.blocks or bool(self.rules)

    def rules_on(self, port: int, protocol: str = "tcp") -> list[Rule]:
        """Return the rules that cover a port."""
        return [r for r in self.rules if r.protocol == protocol and any(port in each for each in r.ports)]

    def sources(self, port: int, protocol: str = "tcp", version: int | None = None) -> "netaddr.IPSet":
        """Return the addresses that may open a connection to a port, of one IP version or of both."""
        everyone = everywhere(version)
        admitted = addresses.ip_set(()) if self.blocks else everyone
        for rule in self.rules_on(port, protocol):
            listed = addresses.ip_set(rule.subnets, rule.exceptions)
            admitted = admitted | listed if self.blocks else admitted & listed
        return admitted & everyone

    def sources_to(self, destination: str, port: int) -> "netaddr.IPSet":
        """Return the addresses that may open a TCP connection to a port at one of the machine's addresses."""
        ip = literals.address(destination)
        admitted = self.sources(port, version=ip.version)
        if self.blocks and any(ip in subnet for subnet in self.cluster_subnets):
            # Pods and services reach each other freely, and so does whatever else lies in their subnets.
            admitted |= addresses.ip_set(self.cluster_subnets) & everywhere(ip.version)
        return admitted

    def admits(self, source: str, port: int, protocol: str = "tcp") -> bool:
        """Tell whether an address may open a connection to a port."""
        return not self.filters or source in self.sources(port, protocol)

    def blame(self, port: int, protocol: str = "tcp") -> tuple[errors.Location | None, str]:
        """Return the place that keeps a source from a port, and what would let it in."""
        rules = self.rules_on(port, protocol)
        if not rules:
            return self.where, f"add a NetworkRuleConfig for {port}/{protocol}"
        names = " and ".join(f"`{rule.name}`" for rule in rules)
        if len(rules) > 1 and not self.blocks:
            return rules[-1].where, f"under `ingress: accept` a source must be in each of {names}; join them"
        return rules[-1].where, f"add the source to the `ingress` of {names.replace(' and ', ' or ')}"


class LinkFilter(NamedTuple):
    """One NetworkLinkIngressConfig, which cuts open connections too.

    With no `destinations` it admits the machine's own addresses, but for those in the `cluster_subnets`.
    """

    title: str
    destinations: tuple[literals.Network, ...] | None
    cluster_subnets: tuple[literals.Network, ...]
    where: errors.Location

    def report(self, own_ip: str) -> errors.Problem | None:
        """Say why one of the machine's addresses cannot be reached through the link, or return None."""
        ip = literals.address(own_ip)
        if self.destinations is None:
            subnet = next((each for each in self.cluster_subnets if ip in each), None)
            message = f"{self.title} drops what is sent to {ip}, as that lies in Kubernetes's {subnet}"
            return (
                errors.Problem(message, self.where, "list it in `destinationAddresses`") if subnet else None
            )
        if not any(ip in each for each in self.destinations):
            hint = "add it to `destinationAddresses`, or leave that key out"
            return errors.Problem(f"{self.title} drops what is sent to {ip}", self.where, hint)
        group = _SOLICITED[int(ip) % _SOLICITED.num_addresses]
        if ip.version == 6 and not ip.is_multicast and not any(group in each for each in self.destinations):
            message = f"{self.title} drops the neighbour solicitations for {ip}"
            return errors.Problem(message, self.where, "add ff00::/8 and fe80::/10 to `destinationAddresses`")
        return None


def read_link_filters(config: configs.Config, resolve: Callable[[str], str]) -> dict[str, LinkFilter]:
    """Read the filters on links, by the kernel's name for each link."""
    found = {}
    for document in config.all("NetworkLinkIngressConfig"):
        listed = tuple(literals.prefix(each.text).network for each in document.body.scalars(_DESTINATIONS))
        is_given = isinstance(document.body.find(_DESTINATIONS), nodes.Seq)
        found[resolve(document.name)] = LinkFilter(
            str(document), listed if is_given else None, _cluster_subnets(config), document.body.where
        )
    return {link: each for link, each in found.items() if link not in TRUSTED_LINKS}


def _cluster_subnets(config: configs.Config) -> tuple[literals.Network, ...]:
    return tuple(each for key in subnets.CLUSTER_DEFAULTS for each in subnets.of_cluster(config, key))


def everywhere(version: int | None = None) -> "netaddr.IPSet":
    """Return all addresses of one IP version, or of both."""
    return addresses.ip_set(
        literals.prefix(subnet).network for each, subnet in _EVERYWHERE.items() if version in (None, each)
    )


def read(config: configs.Config) -> Firewall:
    """Read a config's firewall."""
    action = config.body("NetworkDefaultActionConfig").find("ingress")
    blocks = action is not None and action.data() == "block"
    rules = tuple(map(_rule, config.all("NetworkRuleConfig")))
    inner = _cluster_subnets(config) if blocks else ()
    return Firewall(blocks, rules, action.where if action else None, inner)


def _rule(document: configs.Document) -> Rule:
    body = document.body
    bounds = (
        [int(end) for end in str(each.data()).split("-")] for each in body.scalars("portSelector", "ports")
    )

    def listed(key: str) -> tuple[literals.Network, ...]:
        return tuple(
            literals.prefix(each.text(key)).network for each in body.maps("ingress") if each.text(key)
        )

    return Rule(
        name=document.name,
        protocol=body.text("portSelector", "protocol"),
        ports=tuple(range(ends[0], ends[-1] + 1) for ends in bounds),
        subnets=listed("subnet"),
        exceptions=listed("except"),
        where=body.where,
    )
