"""A machine's network resources: those of the facts, as a config changes them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from ...machine import facts
from ...talos import config as configs
from ...talos import literals, network
from . import addressing, links

Spec = links.Spec
Table = dict[facts.Kind, dict[str, Spec]]

NODE_ADDRESSES = facts.Kind("NodeAddresses.net.talos.dev", "network")
_DEFAULT_RESOLVERS = ["1.1.1.1", "8.8.8.8"]


@dataclass(frozen=True)
class NetState:
    table: Table
    mtus: dict[str, int]  # those that a config has set

    @property
    def hostname(self) -> str:
        return str(self.table.get(facts.HOSTNAME, {}).get("hostname", {}).get("hostname") or "localhost")

    @property
    def ips(self) -> list[str]:
        """The addresses that the machine can be reached on."""
        specs = self.table.get(facts.LINKS, {})
        found = []
        for status in self.table.get(facts.ADDRESSES, {}).values():
            link = specs.get(status.get("linkName", ""), {})
            # Traffic for a port of a bond or bridge goes to its master.
            usable = links.has_carrier(link) and link.get("slaveKind") not in ("bond", "bridge")
            if status.get("scope") == "global" and usable:
                found.append(str(literals.prefix(status["address"]).ip))
        return found

    @property
    def gateway_links(self) -> list[str]:
        """The links that have a default route, best first."""
        routes = self.table.get(facts.ROUTES, {}).values()
        default = [r for r in routes if r.get("table") == "main" and r.get("gateway") and not r.get("dst")]
        default.sort(key=lambda route: (route.get("family"), route.get("priority", 0)))
        return [route.get("outLinkName", "") for route in default]

    @property
    def main_ip(self) -> str:
        """The address on the way out, with the shortest prefix so that it is no VIP."""
        order = self.gateway_links

        def rank(status: Spec) -> tuple[int, int, int]:
            address, link = literals.prefix(status["address"]), status.get("linkName")
            return (
                order.index(link) if link in order else len(order),
                address.version,
                address.network.prefixlen,
            )

        ranked = sorted(self.table.get(facts.ADDRESSES, {}).values(), key=rank)
        candidates = (str(literals.prefix(status["address"]).ip) for status in ranked)
        return next((ip for ip in candidates if ip in self.ips), "")


def as_found(found: facts.Facts) -> NetState:
    kinds = {resource.kind for resource in found.resources if resource.namespace == "network"}
    return NetState({kind: {item.id: item.spec for item in found.all(kind)} for kind in kinds}, {})


def under(
    found: facts.Facts, config: configs.Config, mtus: Mapping[str, int], *, holds_vips: bool
) -> NetState:
    declared = network.declared(config)
    table = as_found(found).table
    made = links.build(table.get(facts.LINKS, {}), declared, mtus)
    placed = addressing.Addressing(found, made, declared.vips if holds_vips else ())
    hostname = _hostname(found, declared, leased=placed.leased)
    table |= {
        facts.LINKS: made.specs,
        facts.ADDRESSES: placed.statuses,
        facts.ADDRESS_SPECS: placed.specs,
        facts.ROUTES: placed.routes,
        facts.HOSTNAME: {"hostname": hostname},
        facts.RESOLVERS: {"resolvers": _resolvers(found, config, declared, hostname, leased=placed.leased)},
    }
    state = NetState(table, {**mtus, **{name: want.mtu for name, want in made.wanted.items() if want.mtu}})
    table[NODE_ADDRESSES] = _node_addresses(state, {str(vip.ip) for vip in declared.vips})
    return state


def _hostname(found: facts.Facts, declared: network.Network, *, leased: bool) -> Spec:
    before = found.spec(facts.HOSTNAME)
    if declared.hostname:
        name, _, domain = declared.hostname.partition(".")
        return {"hostname": name, "domainname": domain}
    # A name that Talos made up is made up again; any other came with the lease, and goes with it.
    if before and (leased or str(before.get("hostname")).startswith("talos-")):
        return before
    digest = hashlib.sha256(f"{found.uuid} {before}".encode()).hexdigest()
    return {"hostname": f"talos-{digest[:3]}-{digest[3:6]}", "domainname": ""}


def _resolvers(
    found: facts.Facts, config: configs.Config, declared: network.Network, hostname: Spec, *, leased: bool
) -> Spec:
    offered = found.spec(facts.RESOLVERS) if leased else {}
    typed, legacy = config.body("ResolverConfig"), config.legacy
    domains = typed.get("searchDomains", "domains") or legacy.get("machine", "network", "searchDomains") or []
    no_default = typed.get("searchDomains", "disableDefault") or legacy.get(
        "machine", "network", "disableSearchDomain"
    )
    own = [hostname["domainname"]] if hostname.get("domainname") and not no_default else []
    return {
        "dnsServers": declared.nameservers or offered.get("dnsServers") or _DEFAULT_RESOLVERS,
        "searchDomains": list(dict.fromkeys([*domains, *(offered.get("searchDomains") or []), *own])),
    }


def _node_addresses(state: NetState, vips: set[str]) -> dict[str, Spec]:
    specs, ips = state.table[facts.LINKS], state.ips
    statuses = [status for status in state.table[facts.ADDRESSES].values() if status.get("scope") == "global"]
    prefixes = {literals.prefix(status["address"]): status.get("linkName", "") for status in statuses}
    current = sorted((p for p in prefixes if str(p.ip) in ips), key=lambda p: (p.version, p.ip.packed))
    own = [
        p
        for p in current
        if links.is_managed(prefixes[p], specs) or specs[prefixes[p]].get("kind") == "dummy"
    ]
    lists = {"default": [p for p in own if str(p.ip) not in vips][:1]}
    for name in ("accumulative", "current", "routed"):
        lists |= {name: current, f"{name}-no-k8s": own}
    return {
        name: {"addresses": list(map(str, found)), "sortAlgorithm": "v1"} for name, found in lists.items()
    }
