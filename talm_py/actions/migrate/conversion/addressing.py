"""What a legacy interface or VLAN carries: addresses, routes, DHCP and a VIP."""

import contextlib
import functools

from ....machine import model
from ....talos import directives, literals, network
from ....yamltree import nodes
from . import draft
from .draft import Conversion, NoHomeError

PATH = network.INTERFACES


def extend(conversion: Conversion, kind: str, name: draft.Name, key: str, items: nodes.Node | None) -> None:
    """Add items to a list of a document, as two entries may describe one link."""
    document = conversion.document(kind, name)
    if key not in document or items is None or draft.directive(items):
        conversion.put(kind, {key: items}, name)
    else:
        head = [{directives.KEY: "replace"}] if draft.directive(document[key]) else []
        document[key] = draft.build_at(
            [*head, *conversion.items(document[key], PATH), *conversion.items(items, PATH)], items
        )


def convert(conversion: Conversion, entry: nodes.Map, kind: str, name: draft.Name, kernel_name: str) -> None:
    """Move the addresses, routes, MTU, DHCP and VIP of an interface or VLAN into documents."""
    address = functools.partial(_address, conversion)
    extend(
        conversion,
        kind,
        name,
        "addresses",
        conversion.each(entry.find("addresses"), f"{PATH}[].addresses", address),
    )
    if (cidr := entry.find("cidr")) is not None and cidr.data():
        extend(conversion, kind, name, "addresses", draft.build_at([address(cidr)], cidr))
    routes = conversion.each(entry.find("routes"), f"{PATH}[].routes", functools.partial(_route, conversion))
    extend(conversion, kind, name, "routes", routes)
    conversion.put(kind, {"mtu": entry.find("mtu")}, name)
    _dhcp(conversion, entry, name, kernel_name)
    _vip(conversion, conversion.mapping(entry.find("vip"), f"{PATH}[].vip"), name)


def _address(conversion: Conversion, node: nodes.Node) -> object:
    text = conversion.peek(node)
    if text and "/" not in text:
        conversion.literal(node, f"{PATH}[].addresses")
        return {"address": draft.build_at(f"{text}/{128 if ':' in text else 32}", node)}
    return {"address": node}


def _route(conversion: Conversion, node: nodes.Node) -> object:
    route = conversion.mapping(node, f"{PATH}[].routes")
    renames = network.document_keys("routes[]")
    fields = {renames.get(key, key): each for key, each in route.entries.items() if each.data()}
    destination = fields.get("destination")
    text = conversion.peek(destination) or ""
    with contextlib.suppress(ValueError):
        prefix = literals.prefix(text)
        if prefix.ip.is_unspecified:
            gateway = conversion.peek(fields.get("gateway"))
            if prefix.network.prefixlen or gateway == "" or (gateway and (":" in gateway) != (":" in text)):
                reason = "a document's route cannot start at the zero address, and takes its family from the gateway"
                raise NoHomeError(f"{PATH}[].routes", route, reason)
            del fields["destination"]
    return route.having(fields)


def _dhcp(conversion: Conversion, entry: nodes.Map, name: draft.Name, kernel_name: str) -> None:
    path = f"{PATH}[].dhcpOptions"
    switch, options = entry.find("dhcp"), conversion.mapping(entry.find("dhcpOptions"), path)
    running = conversion.flag(switch, f"{PATH}[].dhcp")
    if running is None and (conversion.whole or not options.entries):
        return
    resolved = (model.resolve(config).links for config in conversion.context.present)
    merged = [links[kernel_name] for links in resolved if kernel_name in links]
    if running is None and not merged:
        raise NoHomeError(path, options, "nothing here tells whether DHCP is on")
    for kind, family, default in zip(network.DHCP_KINDS, ("ipv4", "ipv6"), (True, False), strict=True):
        wanted = conversion.flag(options.find(family), f"{path}.{family}")
        in_effect = [(4 if default else 6) in link.dhcp for link in merged]
        if wanted is None:
            wanted = any(in_effect) if in_effect else default
        if not (wanted and (any(in_effect) if running is None else running)):
            if any(each.identity == (kind, draft.text_of(name)) for each in conversion.context.below or ()):
                conversion.remove(kind, draft.text_of(name), switch or options)
            elif running is False and default and not conversion.whole and conversion.context.below is None:
                message = (
                    f"`dhcp: false` has no document: delete the {kind} of this link if another file has one"
                )
                conversion.note(message, switch or options)
            continue
        duid = None if default else options.find("duidv6")
        # v1alpha1 sends no client identifier and the document the MAC, which could change the lease.
        identifier = draft.build_at("duid" if duid else "none", switch or options)
        fields = {"routeMetric": options.find("routeMetric"), "clientIdentifier": identifier, "duidRaw": duid}
        conversion.put(kind, fields, draft.text_of(name) if isinstance(name, str) or not name.tag else name)


def _vip(conversion: Conversion, vip: nodes.Map, link: draft.Name) -> None:
    if not vip.entries:
        return
    path, ip = f"{PATH}[].vip", vip.find("ip")
    if "equinixMetal" in vip.entries:
        raise NoHomeError(f"{path}.equinixMetal", vip, "no document has such a field")
    if not isinstance(ip, nodes.Scalar):
        raise NoHomeError(path, vip, "a VIP document is named after its address")
    # An entry holds one VIP, so this one displaced a lower layer's.
    for document in conversion.context.below or ():
        ours = document.kind in network.VIP_KINDS and document.body.text("link") == draft.text_of(link)
        if ours and document.name != conversion.peek(ip) and document.body.source.file != vip.source.file:
            conversion.remove(document.kind, document.name, vip)
    token = conversion.mapping(vip.find("hcloud"), f"{path}.hcloud").find("apiToken")
    if token is not None and any(
        each.identity == ("Layer2VIPConfig", ip.text) for each in conversion.context.below or ()
    ):
        conversion.remove("Layer2VIPConfig", ip.text, vip)
    conversion.put("HCloudVIPConfig" if token else "Layer2VIPConfig", {"link": link, "apiToken": token}, ip)
