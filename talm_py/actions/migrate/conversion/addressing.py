"""What a legacy interface or VLAN carries: addresses, routes, DHCP and a VIP."""

import contextlib
import functools

from ....machine import model
from ....talos import directives, literals, network
from ....yamltree import nodes
from . import draft
from .draft import NoHomeError, Work

PATH = network.INTERFACES


def extend(work: Work, kind: str, name: draft.Name, key: str, items: nodes.Node | None) -> None:
    """Add items to a list of a document, as two entries may describe one link."""
    document = work.document(kind, name)
    if key not in document or items is None or draft.directive(items):
        work.put(kind, {key: items}, name)
    else:
        head = [{directives.KEY: "replace"}] if draft.directive(document[key]) else []
        document[key] = draft.made([*head, *work.items(document[key], PATH), *work.items(items, PATH)], items)


def convert(work: Work, entry: nodes.Map, kind: str, name: draft.Name, kernel_name: str) -> None:
    """Move the addresses, routes, MTU, DHCP and VIP of an interface or VLAN into documents."""
    address = functools.partial(_address, work)
    extend(work, kind, name, "addresses", work.each(entry.find("addresses"), f"{PATH}[].addresses", address))
    if (cidr := entry.find("cidr")) is not None and cidr.data():
        extend(work, kind, name, "addresses", draft.made([address(cidr)], cidr))
    routes = work.each(entry.find("routes"), f"{PATH}[].routes", functools.partial(_route, work))
    extend(work, kind, name, "routes", routes)
    work.put(kind, {"mtu": entry.find("mtu")}, name)
    _dhcp(work, entry, name, kernel_name)
    _vip(work, work.mapping(entry.find("vip"), f"{PATH}[].vip"), name)


def _address(work: Work, node: nodes.Node) -> object:
    text = work.peek(node)
    if text and "/" not in text:
        work.literal(node, f"{PATH}[].addresses")
        return {"address": draft.made(f"{text}/{128 if ':' in text else 32}", node)}
    return {"address": node}


def _route(work: Work, node: nodes.Node) -> object:
    route = work.mapping(node, f"{PATH}[].routes")
    renames = network.document_keys("routes[]")
    fields = {renames.get(key, key): each for key, each in route.entries.items() if each.data()}
    destination = fields.get("destination")
    text = work.peek(destination) or ""
    with contextlib.suppress(ValueError):
        prefix = literals.prefix(text)
        if prefix.ip.is_unspecified:
            gateway = work.peek(fields.get("gateway"))
            if prefix.network.prefixlen or gateway == "" or (gateway and (":" in gateway) != (":" in text)):
                reason = "a document's route cannot start at the zero address, and takes its family from the gateway"
                raise NoHomeError(f"{PATH}[].routes", route, reason)
            del fields["destination"]
    return route.having(fields)


def _dhcp(work: Work, entry: nodes.Map, name: draft.Name, kernel_name: str) -> None:
    path = f"{PATH}[].dhcpOptions"
    switch, options = entry.find("dhcp"), work.mapping(entry.find("dhcpOptions"), path)
    running = work.flag(switch, f"{PATH}[].dhcp")
    if running is None and (work.whole or not options.entries):
        return
    resolved = (model.resolve(config).links for config in work.context.present)
    merged = [links[kernel_name] for links in resolved if kernel_name in links]
    if running is None and not merged:
        raise NoHomeError(path, options, "nothing here tells whether DHCP is on")
    for kind, family, default in zip(network.DHCP_KINDS, ("ipv4", "ipv6"), (True, False), strict=True):
        wanted = work.flag(options.find(family), f"{path}.{family}")
        in_effect = [(4 if default else 6) in link.dhcp for link in merged]
        if wanted is None:
            wanted = any(in_effect) if in_effect else default
        if not (wanted and (any(in_effect) if running is None else running)):
            if any(each.identity == (kind, draft.text_of(name)) for each in work.context.below or ()):
                work.remove(kind, draft.text_of(name), switch or options)
            elif running is False and default and not work.whole and work.context.below is None:
                message = (
                    f"`dhcp: false` has no document: delete the {kind} of this link if another file has one"
                )
                work.note(message, switch or options)
            continue
        duid = None if default else options.find("duidv6")
        # v1alpha1 sends no client identifier and the document the MAC, which could change the lease.
        identifier = draft.made("duid" if duid else "none", switch or options)
        fields = {"routeMetric": options.find("routeMetric"), "clientIdentifier": identifier, "duidRaw": duid}
        work.put(kind, fields, draft.text_of(name) if isinstance(name, str) or not name.tag else name)


def _vip(work: Work, vip: nodes.Map, link: draft.Name) -> None:
    if not vip.entries:
        return
    path, ip = f"{PATH}[].vip", vip.find("ip")
    if "equinixMetal" in vip.entries:
        raise NoHomeError(f"{path}.equinixMetal", vip, "no document has such a field")
    if not isinstance(ip, nodes.Scalar):
        raise NoHomeError(path, vip, "a VIP document is named after its address")
    # An entry holds one VIP, so this one displaced a lower layer's.
    for document in work.context.below or ():
        ours = document.kind in network.VIP_KINDS and document.body.text("link") == draft.text_of(link)
        if ours and document.name != work.peek(ip) and document.body.source.file != vip.source.file:
            work.remove(document.kind, document.name, vip)
    token = work.mapping(vip.find("hcloud"), f"{path}.hcloud").find("apiToken")
    if token is not None and any(
        each.identity == ("Layer2VIPConfig", ip.text) for each in work.context.below or ()
    ):
        work.remove("Layer2VIPConfig", ip.text, vip)
    work.put("HCloudVIPConfig" if token else "Layer2VIPConfig", {"link": link, "apiToken": token}, ip)
