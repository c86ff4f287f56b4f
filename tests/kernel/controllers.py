"""What Talos asks of the kernel for a config: links, addresses, routes and routing rules.

Written from the controllers in Talos's internal/app/machined/pkg/controllers/network, v1.11.6 to v1.15.
A config is a list of plain YAML documents, empty in maintenance mode. `links` are LinkStatus specs by name, and
`minor` is the 12 of v1.12.
"""

import fnmatch
import re
from dataclasses import dataclass
from ipaddress import ip_address, ip_interface
from typing import NamedTuple

DEFAULT_METRIC = 1024
LINK_KINDS = ("LinkConfig", "BridgeConfig", "MacVLANConfig", "VXLANConfig")
# Anything else is refused rather than passed over, so that the judge cannot agree out of ignorance.
KINDS = {
    *LINK_KINDS,
    *("DHCPv4Config", "LinkAliasConfig", "BlackholeRouteConfig", "RoutingRuleConfig"),
    *("NetworkDefaultActionConfig", "NetworkRuleConfig", "NetworkLinkIngressConfig"),
}
DEVICE_FIELDS = {
    *("interface", "deviceSelector", "addresses", "routes", "mtu", "ignore"),
    *("dhcp", "dhcpOptions", "bridge", "bridgePort"),
}
SELECTOR_FIELDS = ("hardwareAddr", "permanentAddr", "pciID", "driver", "busPath")
CEL_FIELDS = {
    "mac(link.permanent_addr)": "permanentAddr",
    "mac(link.hardware_addr)": "hardwareAddr",
    "link.driver": "driver",
    "link.bus_path": "busPath",
}


@dataclass
class Link:
    up: bool = True
    is_bridge: bool = False
    master: str = ""
    mtu: int = 0
    parent: str = ""
    made_by: str = ""  # for a link with a parent: the words that follow its name in `ip link add`


class Address(NamedTuple):
    link: str
    address: str
    metric: int = 0
    layer: str = "configuration"

    @property
    def id(self):
        return f"{self.link}/{self.address}"


class Route(NamedTuple):
    family: int
    link: str
    destination: str = ""
    gateway: str = ""
    source: str = ""
    metric: int = DEFAULT_METRIC
    table: str = "main"
    type: str = "unicast"
    protocol: str = "static"

    @property
    def id(self):
        """Routes with one id replace each other. Only IPv6 has the link in it."""
        table = "" if self.table == "main" else f"{self.table}/"
        link = f"{self.link}/" if self.family == 6 else ""
        return f"{table}{link}inet{self.family}/{self.gateway}/{self.destination}/{self.metric}"


class Dhcp(NamedTuple):
    metric: int = DEFAULT_METRIC
    takes_routes: bool = True


def find_documents(config, *kinds):
    """Return the documents of these kinds, as written."""
    return [document for document in config if document.get("kind") in kinds]


def find_section(config, *path):
    """Return a part of the v1alpha1 document, or an empty mapping."""
    found = next(iter(find_documents(config, None)), {})
    for key in path:
        found = found.get(key) or {}
    return found


def check_known(config):
    """Raise if the config has a document or an interface field that is not translated."""
    unknown = {document["kind"] for document in config if "kind" in document} - KINDS
    for device in find_section(config, "machine", "network", "interfaces"):
        unknown |= device.keys() - DEVICE_FIELDS
    if unknown:
        raise NotImplementedError(f"the kernel judge does not translate {', '.join(sorted(unknown))}")


def is_physical(link):
    """Say whether Talos takes a link for a NIC."""
    return link["type"] == "ether" and not link["kind"]


def resolve_name(name, links):
    """Return the kernel's name for a link's name, alias or alternative name."""
    if name in links:
        return name
    owners = (each for each, link in links.items() if name in (link.get("alias"), *link.get("altNames", ())))
    return next(owners, name)


def _matches_cel(expression, link):
    if expression == "true":
        return True
    if found := re.fullmatch(r'(\S+) == "([^"]*)"', expression):
        return link[CEL_FIELDS[found[1]]] == found[2]
    if found := re.fullmatch(r'glob\("([^"]*)", (\S+)\)', expression):
        return fnmatch.fnmatchcase(link[CEL_FIELDS[found[2]]], found[1])
    raise NotImplementedError(f"the kernel judge does not evaluate {expression}")


def assign_aliases(config, links, minor):
    """Return the alias of each NIC that gets one."""
    nics = sorted(name for name in links if is_physical(links[name]))
    documents = find_documents(config, "LinkAliasConfig")
    if minor >= 13:
        nics.sort(key=lambda name: links[name]["permanentAddr"])
        documents.sort(key=lambda document: document["name"])
    aliases = {}
    for document in documents:
        matched = [name for name in nics if _matches_cel(document["selector"]["match"], links[name])]
        is_pattern = minor >= 13 and "%" in document["name"]
        if len(matched) > 1 and not is_pattern:
            continue
        for number, name in enumerate([name for name in matched if name not in aliases]):
            aliases[name] = document["name"].replace("%d", str(number)) if is_pattern else document["name"]
    return aliases


def _matches_selector(selector, link):
    verdicts = [
        fnmatch.fnmatchcase(link.get(field, ""), selector[field])
        for field in SELECTOR_FIELDS
        if selector.get(field)
    ]
    if "physical" in selector:
        verdicts.append(selector["physical"] == is_physical(link))
    return bool(verdicts) and all(verdicts)


def _list_devices(config, links):
    """The v1alpha1 interfaces, one for each link that a selector matches, in the order of their resource ids."""
    devices = {}
    for index, device in enumerate(find_section(config, "machine", "network", "interfaces")):
        if "deviceSelector" in device:
            names = [name for name in links if _matches_selector(device["deviceSelector"], links[name])]
        else:
            names = [device["interface"]]
        for name in names:
            devices[f"{name}/{index:03}"] = {**device, "interface": name}
    return [devices[key] for key in sorted(devices)]


def _list_active_devices(config, links):
    return [device for device in _list_devices(config, links) if not device.get("ignore")]


def _configure_links(config, links):
    specs = {}

    def get(name):
        return specs.setdefault(resolve_name(name, links), Link())

    for device in _list_active_devices(config, links):
        link = get(device["interface"])
        link.mtu = device.get("mtu") or link.mtu
        if "bridge" in device:
            link.is_bridge = True
            for port in device["bridge"].get("interfaces", ()):
                get(port).master = device["interface"]
        if "bridgePort" in device:
            link.master = device["bridgePort"]["master"]
    for document in find_documents(config, *LINK_KINDS):
        link = get(document["name"])
        link.up = document.get("up", True)
        link.mtu = document.get("mtu") or link.mtu
        if document["kind"] == "BridgeConfig":
            link.is_bridge = True
            for port in document.get("links", ()):
                get(port).master = document["name"]
        if "parent" in document:
            link.parent = resolve_name(document["parent"], links)
            link.made_by = _describe_child(document, link.parent)
    for document in find_documents(config, "DHCPv4Config"):
        get(document["name"])
    return specs


def _describe_child(document, parent):
    words = [f"address {document['hardwareAddr']}"] if "hardwareAddr" in document else []
    if document["kind"] == "MacVLANConfig":
        return " ".join([*words, f"link {parent} type macvlan mode {document.get('mode', 'bridge')}"])
    words.append(f"type vxlan id {document['id']} dev {parent} dstport {document.get('port', 4789)}")
    words += [f"{key} {document[key]}" for key in ("local", "group") if key in document]
    return " ".join([*words, "learning" if document.get("learning", True) else "nolearning"])


def _list_ignored(config, links):
    devices = _list_devices(config, links)
    return {resolve_name(device["interface"], links) for device in devices if device.get("ignore")}


def _list_default_nics(config, links):
    """The NICs that Talos brings up and runs DHCP on unasked. Any link or DHCP document ends that for all."""
    if find_documents(config, *LINK_KINDS, "DHCPv4Config"):
        return []
    taken = {*_configure_links(config, links), *_list_ignored(config, links)}
    return [name for name in links if is_physical(links[name]) and name not in taken]


def list_links(config, links):
    """Return what is asked of each link. One that is not listed is left as it is."""
    return {name: Link() for name in ("lo", *_list_default_nics(config, links))} | _configure_links(
        config, links
    )


def list_dhcp_clients(config, links):
    """Return the DHCPv4 client of each link that has one."""
    clients = {name: Dhcp() for name in _list_default_nics(config, links)}
    ignored = set()
    for device in _list_devices(config, links):
        name, options = resolve_name(device["interface"], links), device.get("dhcpOptions", {})
        if device.get("ignore"):
            ignored.add(name)
        if name not in ignored and device.get("dhcp") and options.get("ipv4", True):
            clients[name] = Dhcp(options.get("routeMetric") or DEFAULT_METRIC)
    for document in find_documents(config, "DHCPv4Config"):
        metric = document.get("routeMetric") or DEFAULT_METRIC
        clients[resolve_name(document["name"], links)] = Dhcp(metric, not document.get("ignoreRoutes"))
    return clients


def list_addresses(config, links, leases):
    """Return the addresses by id. `leases` has a lease and its client for each link that was given one."""
    found = [Address("lo", "127.0.0.1/8", layer="default")]
    found += [Address(name, lease.address, dhcp.metric, "operator") for name, (lease, dhcp) in leases.items()]
    for device in _list_active_devices(config, links):
        found += [
            Address(device["interface"], str(ip_interface(text))) for text in device.get("addresses", ())
        ]
    for document in find_documents(config, *LINK_KINDS):
        found += [
            Address(document["name"], str(ip_interface(entry["address"])), entry.get("routePriority", 0))
            for entry in document.get("addresses", ())
        ]
    return {address.id: address for address in found}


def _make_route(link, entry, destination, table):
    gateway = ip_address(entry["gateway"]) if entry.get("gateway") else None
    prefix = ip_interface(destination) if destination else None
    return Route(
        family=6 if any(each and each.version == 6 for each in (gateway, prefix)) else 4,
        link=link,
        destination=str(prefix) if prefix and prefix.network.prefixlen else "",
        gateway=str(gateway) if gateway and not gateway.is_unspecified else "",
        source=entry.get("source", ""),
        metric=entry.get("metric") or DEFAULT_METRIC,
        table=str(table or "main"),
    )


def list_routes(config, links, leases, minor):
    """Return the routes by id. Of two with one id, the config's beats a lease's, and else the later one wins."""
    found = []
    for name, (lease, dhcp) in sorted(leases.items()):
        if lease.router and dhcp.takes_routes:
            source = str(ip_interface(lease.address).ip)
            found.append(Route(4, name, "", lease.router, source, dhcp.metric, protocol="boot"))
    for device in _list_active_devices(config, links):
        for entry in device.get("routes", ()):
            found.append(_make_route(device["interface"], entry, entry.get("network"), None))
    for document in find_documents(config, *LINK_KINDS):
        for entry in document.get("routes", ()):
            # v1.12 accepts `table`, and does not use it.
            table = entry.get("table") if minor >= 13 else None
            found.append(_make_route(document["name"], entry, entry.get("destination"), table))
    for document in find_documents(config, "BlackholeRouteConfig"):
        prefix = ip_interface(document["name"])
        link, metric = "lo" if prefix.version == 6 else "", document.get("metric") or DEFAULT_METRIC
        found.append(Route(prefix.version, link, str(prefix), metric=metric, type="blackhole"))
    return {route.id: route for route in found}


def list_rules(config):
    """Return the routing rules as pairs: the IP version, and the words that follow `ip rule add`."""
    rules = set()
    for document in find_documents(config, "RoutingRuleConfig"):
        ends = {word: document[key] for word, key in (("from", "src"), ("to", "dst")) if key in document}
        action = document.get("action", "unicast")
        words = [f"priority {document['name']}", *(f"{word} {prefix}" for word, prefix in ends.items())]
        words.append(f"table {document['table']}" if action == "unicast" else action)
        for family in {ip_interface(prefix).version for prefix in ends.values()} or {4, 6}:
            rules.add((family, " ".join(words)))
    return rules
