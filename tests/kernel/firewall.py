"""The nftables rules that Talos makes of a config.

Written from Talos's nftables_chain_config.go and adapters/network/nftables_rule.go. The rule that lets pods ask the
host's DNS is left out, as it is about port 53 alone.
"""

import netaddr

from tests.kernel import controllers

TRUSTED = 'iifname { "lo", "siderolink", "kubespan" } accept'
LIMIT = "limit rate 5/second burst 5 packets"
FOR_ALL_HOSTS = ("255.255.255.255/32", "224.0.0.0/4", "ff00::/8", "fe80::/10")
FAMILIES = {4: ("ip", netaddr.IPSet(["0.0.0.0/0"])), 6: ("ip6", netaddr.IPSet(["::/0"]))}


def _make_set(prefixes):
    return netaddr.IPSet(netaddr.IPNetwork(prefix).cidr for prefix in prefixes)


def _match_addresses(addresses, *fields, invert=False):
    """One match for each family in which a packet can match. Inverted, a family with no address matches whole."""
    for version, (header, everything) in FAMILIES.items():
        inside = addresses & everything
        if inside == (everything if invert else netaddr.IPSet()):
            continue
        words = [f"meta nfproto ipv{version}"]
        if inside and inside != everything:
            elements = ", ".join(map(str, inside.iter_cidrs()))
            words += [f"{header} {field} {'!= ' if invert else ''}{{ {elements} }}" for field in fields]
        yield " ".join(words)


def _compile_rule(rule, blocks):
    entries, selector = rule.get("ingress") or (), rule["portSelector"]
    sources = _make_set(entry["subnet"] for entry in entries)
    sources -= _make_set(entry["except"] for entry in entries if "except" in entry)
    ports = f"meta l4proto {selector['protocol']} th dport {{ {', '.join(map(str, selector['ports']))} }}"
    verdict = "accept" if blocks else "drop"
    return [f"{match} {ports} {verdict}" for match in _match_addresses(sources, "saddr", invert=not blocks)]


def _write_chain(name, hook, priority, policy, rules):
    head = f"type filter hook {hook} priority {priority}; policy {policy};"
    return "\n    ".join([f"  chain {name} {{", head, *rules]) + "\n  }\n"


def write_ruleset(config, routed_addresses, links):
    """Return the input for `nft`, or "" if nothing is filtered. `routed_addresses` are those of links that are up."""
    actions = controllers.find_documents(config, "NetworkDefaultActionConfig")
    blocks = any(document["ingress"] == "block" for document in actions)
    documents = controllers.find_documents(config, "NetworkRuleConfig")
    filters = controllers.find_documents(config, "NetworkLinkIngressConfig")
    if not blocks and not documents and not filters:
        return ""
    rules = [line for document in documents for line in _compile_rule(document, blocks)]
    network = controllers.find_section(config, "cluster", "network")
    kubernetes = _make_set(network.get("podSubnets") or ["10.244.0.0/16"])
    kubernetes |= _make_set(network.get("serviceSubnets") or ["10.96.0.0/12"])

    ingress = [TRUSTED]
    if blocks:
        ingress += [
            "ct state { established, related } accept",
            "ct state invalid drop",
            "icmp type { timestamp-request, timestamp-reply, address-mask-request, address-mask-reply } drop",
            f"meta l4proto 1 {LIMIT} accept",
            f"meta l4proto 58 {LIMIT} accept",
            *(f"{match} accept" for match in _match_addresses(kubernetes, "saddr", "daddr")),
        ]
    ingress += rules

    own = _make_set(routed_addresses) - kubernetes
    prerouting = [TRUSTED]
    for document in filters:
        given, link = document.get("destinationAddresses"), controllers.resolve_name(document["name"], links)
        admitted = own | _make_set(FOR_ALL_HOSTS) if given is None else _make_set(given)
        prerouting += [
            f'iifname "{link}" {match} drop' for match in _match_addresses(admitted, "daddr", invert=True)
        ]
    prerouting += [f"{match} accept" for match in _match_addresses(own, "daddr", invert=True)]
    prerouting += [f"ct state new {line}" for line in rules]
    if blocks:
        prerouting += [f"ct state new meta l4proto {protocol} drop" for protocol in ("tcp", "udp")]

    chains = _write_chain("ingress", "input", -140, "drop" if blocks else "accept", ingress)
    chains += _write_chain("prerouting", "prerouting", -110, "accept", prerouting)
    return f"table inet talos {{\n{chains}}}\n"
