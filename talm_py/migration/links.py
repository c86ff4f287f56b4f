"""`machine.network.interfaces` as link, DHCP, VIP and alias documents."""

import contextlib
import functools
import re
from typing import Any

from ..talos import config as configs
from ..talos import directives, literals, network
from ..yamltree import nodes
from . import selectors
from . import work as works
from .work import Move, NoHomeError, Work

PATH = "machine.network.interfaces"
KINDS = (*network.LINK_KINDS, *network.DHCP_KINDS, *network.VIP_KINDS, "LinkAliasConfig")
_SECTIONS = {
    "bond": "BondConfig",
    "bridge": "BridgeConfig",
    "wireguard": "WireguardConfig",
    "dummy": "DummyLinkConfig",
}
_BOND_RENAMES = {
    "mode": "bondMode",
    "arpIPTarget": "arpIpTargets",
    "resendIgmp": "resendIGMP",
    "tlbDynamicLb": "tlbLogicalLb",
    "peerNotifyDelay": "peerNotifDelay",
}
_SOUNDS_VIRTUAL = re.compile(r"(bond|br|bridge|vmbr|wg|dummy|vlan)\d*|(br|wg|bond)-.*|.*\.\d+")


def _interfaces(work: Work) -> None:
    given = work.find(PATH)
    if given is None:
        work.take(PATH)
        return
    work.clear(given, PATH, *KINDS)
    entries = [work.mapping(item, PATH) for item in work.items(given, PATH)]
    if work.whole and entries and not work.context.nics and not any(map(_reaches_out, entries)):
        raise NoHomeError(PATH, given, "the node relies on default DHCP, which any link document turns off")
    staying: list[nodes.Node] = []
    # A port comes after the bridges, so that it finds its own converted or not.
    for entry in sorted(entries, key=lambda entry: "bridgePort" in entry.entries):
        staying.append(entry)
        label = f"the interface {_label(work, entry)}"
        with work.unit(label):
            work.check_free(label, entry)
            if label in work.kept:
                raise NoHomeError(PATH, entry, "an earlier entry for it stays")
            _device(work, entry, entries)
            staying.pop()
    holder = work.mapping(work.find("machine.network"), PATH)
    work.take(PATH)
    rest = [entry for entry in entries if entry in staying]
    rest = [entry for entry in rest if entry.entries]
    section = work.legacy.find("machine", "network")
    if rest and isinstance(section, nodes.Map):
        section.entries["interfaces"] = nodes.Seq(list(rest), holder.source, given.line)
    if len(staying) < len(entries) and not work.whole and work.context.below is None:
        message = "with link documents, Talos no longer runs DHCP on the links that nothing names"
        work.note(message, given, "add a DHCPv4Config for each such link that the node needs")


def _reaches_out(entry: nodes.Map) -> bool:
    """Whether an entry gives the node an address on a real network."""
    holders = (
        [] if entry.get("wireguard") or entry.get("dummy") or entry.text("interface") == "lo" else [entry]
    )
    holders += entry.maps("vlans")
    return any(holder.get(key) for holder in holders for key in ("addresses", "cidr", "dhcp"))


def _label(work: Work, entry: nodes.Map) -> str:
    if name := entry.text("interface"):
        return work.peek(entry.find("interface")) or name
    selector = entry.find("deviceSelector")
    return selectors.name_of(selector.data() if isinstance(selector, nodes.Map) else {})


def _device(work: Work, entry: nodes.Map, siblings: list[nodes.Map]) -> None:
    selector, given = entry.find("deviceSelector"), entry.find("interface")
    if works.directive(entry):
        _forget(work, entry, _label(work, entry))
        if works.deleted(entry):
            return
    if work.flag(entry.find("ignore"), f"{PATH}[].ignore"):
        raise NoHomeError(f"{PATH}[].ignore", entry, "no document has such a field")
    name: works.Name
    if selector is not None:
        alias = selectors.alias(work, selector)
        name, kernel_name = alias.name, alias.link or alias.name
        if alias.link and alias.name not in {each.name for each in work.context.below or ()}:
            _check_unclaimed(work, entry, alias.link)
    elif isinstance(given, nodes.Scalar):
        name, kernel_name = given, work.peek(given) or ""
    else:
        raise NoHomeError(PATH, entry, "the entry names no link")
    kind = _kind(work, entry, works.text_of(name) if selector else kernel_name, siblings)
    if kind != "LinkConfig" and selector is not None:
        raise NoHomeError(f"{PATH}[].deviceSelector", selector, "an alias picks only physical links")
    if kind != "LinkConfig" and ("LinkConfig", kernel_name) in work.others:
        raise NoHomeError(PATH, entry, "a LinkConfig has the same name")
    if kind == "VLANConfig" and work.whole:
        raise NoHomeError(PATH, entry, "it restates a VLAN of another entry")
    work.document(kind, name)
    if kind == "BondConfig":
        _bond(work, work.mapping(entry.find("bond"), f"{PATH}[].bond"), name, kernel_name)
    elif kind == "BridgeConfig":
        bridge = work.mapping(entry.find("bridge"), f"{PATH}[].bridge")
        stp, vlan = (work.mapping(bridge.find(key), f"{PATH}[].bridge.{key}") for key in ("stp", "vlan"))
        _extend(work, kind, name, "links", bridge.find("interfaces"))
        work.put(
            kind, {"stp.enabled": stp.find("enabled"), "vlan.filtering": vlan.find("vlanFiltering")}, name
        )
    elif kind == "WireguardConfig":
        _wireguard(work, work.mapping(entry.find("wireguard"), f"{PATH}[].wireguard"), name)
    _addressing(work, entry, kind, name, kernel_name)
    master = work.mapping(entry.find("bridgePort"), f"{PATH}[].bridgePort").find("master")
    if isinstance(master, nodes.Scalar):
        work.check_free(f"the interface {master.text}", master)
        if f"the interface {master.text}" in work.kept:
            raise NoHomeError(f"{PATH}[].bridgePort", master, "its bridge stays in v1alpha1")
        _extend(work, "BridgeConfig", master.text, "links", works.made([works.text_of(name)], master))
    if selector is not None and kernel_name == name and (vlans := entry.find("vlans")):
        message = (
            f"these VLANs are renamed: the parent's kernel name is not known, so they go by {kernel_name}"
        )
        work.note(message, vlans, "set each VLANConfig's `name` to PARENT.ID if anything refers to it")
    _vlans(work, entry, name, kernel_name)


def _check_unclaimed(work: Work, entry: nodes.Map, link: str) -> None:
    """Talos gives a link one alias, and skips the rest."""
    for nics in work.context.nics:
        for document in work.context.below or ():
            value = re.search(r'== "([^"]+)"$', document.body.text("selector", "match"))
            if document.kind == "LinkAliasConfig" and value and value[1] in (nics or {})[link].values():
                raise NoHomeError(f"{PATH}[].deviceSelector", entry, f"{link} has the alias {document.name}")


def _kind(work: Work, entry: nodes.Map, name: str, siblings: list[nodes.Map]) -> str:
    """An entry that only adds to a link does not say what the link is."""
    present = [each for config in work.context.present for each in config.legacy.maps(*PATH.split("."))]
    kinds = set()
    for each in [entry, *(each for each in siblings + present if name and each.text("interface") == name)]:
        kinds |= {
            kind
            for key, kind in _SECTIONS.items()
            if (work.flag(each.find(key), f"{PATH}[].dummy") if key == "dummy" else key in each.entries)
        }
    known = [each.identity for each in work.context.below or ()] + list(work.others)
    if not kinds or entry.entries.keys().isdisjoint(_SECTIONS):
        kinds |= {kind for kind, other in known if other == name and kind in network.LINK_KINDS}
    if len(kinds) > 1:
        raise NoHomeError(PATH, entry, f"the link is a {' here and a '.join(sorted(kinds))} there")
    if not kinds and _SOUNDS_VIRTUAL.fullmatch(name):
        raise NoHomeError(PATH, entry, "nothing here tells what kind of link it is")
    return kinds.pop() if kinds else "LinkConfig"


def _forget(work: Work, cause: nodes.Node, name: str) -> None:
    """Delete a link, with all that its entry held."""
    below = work.lower(cause, PATH)
    names = {name} | {each.name for each in below if each.body.text("parent") == name}
    for document in below:
        if document.kind in KINDS and (document.name in names or document.body.text("link") in names):
            work.remove(document.kind, document.name, cause)


def _extend(work: Work, kind: str, name: works.Name, key: str, items: nodes.Node | None) -> None:
    """Two entries may describe one link."""
    document = work.document(kind, name)
    if key not in document or items is None or works.directive(items):
        work.put(kind, {key: items}, name)
    else:
        head = [{directives.KEY: "replace"}] if works.directive(document[key]) else []
        document[key] = works.made([*head, *work.items(document[key], PATH), *work.items(items, PATH)], items)


def _bond(work: Work, bond: nodes.Map, name: works.Name, kernel_name: str) -> None:
    path = f"{PATH}[].bond"
    if works.directive(bond):
        raise NoHomeError(path, bond, "the document has no section for a `$patch` to act on")
    fields: dict[str, Any] = {_BOND_RENAMES.get(key, key): node for key, node in bond.entries.items()}
    for key in ("primary", "adActorSystem"):
        if (node := fields.pop(key, None)) is not None and node.data():
            raise NoHomeError(f"{path}.{key}", node, "BondConfig has no such field")
    members, picks = fields.pop("interfaces", None), fields.pop("deviceSelectors", None)
    if picks is not None:
        aliases = [selectors.alias(work, each) for each in work.items(picks, path)]
        if len(aliases) == 1 and not aliases[0].exact and not work.context.nics:
            raise NoHomeError(f"{path}.deviceSelectors", picks, "one alias cannot stand for several members")
        members = works.made([alias.name for alias in aliases], picks)
    _extend(work, "BondConfig", name, "links", members)
    # In v1alpha1 these say nothing, whereas in the document they overwrite or fail.
    fields = {key: node for key, node in fields.items() if node.data() is False or node.data() not in ("", 0)}
    if "bondMode" not in fields and not _is_known(work, ("BondConfig", kernel_name)) and members is not None:
        fields = {"bondMode": work.document("BondConfig", name).get("bondMode", "balance-rr")} | fields
    work.put("BondConfig", fields, name)


def _is_known(work: Work, identity: configs.Identity) -> bool:
    below = work.context.below
    return not work.whole and (
        below is None or any(each.identity == identity and each.body.text("bondMode") for each in below)
    )


def _wireguard(work: Work, section: nodes.Map, name: works.Name) -> None:
    path = f"{PATH}[].wireguard"
    if works.directive(section):
        raise NoHomeError(path, section, "the document has no section for a `$patch` to act on")
    peers = section.find("peers")
    for peer in peers.items if isinstance(peers, nodes.Seq) else ():
        endpoint = peer.find("endpoint") if isinstance(peer, nodes.Map) else None
        if endpoint is not None and (text := work.peek(endpoint)):
            try:
                literals.address(text.rpartition(":")[0].strip("[]"))
            except ValueError:
                raise NoHomeError(
                    f"{path}.peers[].endpoint", endpoint, "the document takes no host name"
                ) from None
    work.put("WireguardConfig", {key: node for key, node in section.entries.items() if key != "peers"}, name)
    _extend(work, "WireguardConfig", name, "peers", peers)


def _vlans(work: Work, entry: nodes.Map, parent: works.Name, kernel_name: str) -> None:
    path, vlans = f"{PATH}[].vlans", entry.find("vlans")
    if vlans is not None and works.directive(vlans):
        for document in work.lower(vlans, path):
            if document.body.text("parent") == works.text_of(parent):
                _forget(work, vlans, document.name)
    for item in work.items(vlans, path):
        vlan = work.mapping(item, path)
        number = work.literal(vlan.find("vlanId"), f"{path}[].vlanId")
        if not kernel_name or not number:
            raise NoHomeError(path, vlan, "a VLAN's name is made of its parent's name and its id")
        name = network.legacy_vlan_name(kernel_name, vlan.get("vlanId"))
        if works.directive(vlan):
            _forget(work, vlan, name)
        if not works.deleted(vlan):
            named = nodes.string(name, vlan)
            work.put("VLANConfig", {"vlanID": vlan.find("vlanId"), "parent": parent}, named)
            _addressing(work, vlan, "VLANConfig", name, name)


def _addressing(work: Work, entry: nodes.Map, kind: str, name: works.Name, kernel_name: str) -> None:
    address = functools.partial(_address, work)
    _extend(work, kind, name, "addresses", work.each(entry.find("addresses"), f"{PATH}[].addresses", address))
    if (cidr := entry.find("cidr")) is not None and cidr.data():
        _extend(work, kind, name, "addresses", works.made([address(cidr)], cidr))
    routes = work.each(entry.find("routes"), f"{PATH}[].routes", functools.partial(_route, work))
    _extend(work, kind, name, "routes", routes)
    work.put(kind, {"mtu": entry.find("mtu")}, name)
    _dhcp(work, entry, name, kernel_name)
    _vip(work, work.mapping(entry.find("vip"), f"{PATH}[].vip"), name)


def _address(work: Work, node: nodes.Node) -> object:
    text = work.peek(node)
    if text and "/" not in text:
        work.literal(node, f"{PATH}[].addresses")
        return {"address": works.made(f"{text}/{128 if ':' in text else 32}", node)}
    return {"address": node}


def _route(work: Work, node: nodes.Node) -> object:
    route = work.mapping(node, f"{PATH}[].routes")
    fields = {
        "destination" if key == "network" else key: each for key, each in route.entries.items() if each.data()
    }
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


def _dhcp(work: Work, entry: nodes.Map, name: works.Name, kernel_name: str) -> None:
    path = f"{PATH}[].dhcpOptions"
    switch, options = entry.find("dhcp"), work.mapping(entry.find("dhcpOptions"), path)
    running = work.flag(switch, f"{PATH}[].dhcp")
    if running is None and (work.whole or not options.entries):
        return
    links = [link for config in work.context.present for link in network.declared(config).links]
    merged = [link for link in links if link.name == kernel_name]
    if running is None and not merged:
        raise NoHomeError(path, options, "nothing here tells whether DHCP is on")
    for kind, family, default in zip(network.DHCP_KINDS, ("ipv4", "ipv6"), (True, False), strict=True):
        wanted = work.flag(options.find(family), f"{path}.{family}")
        in_effect = [link.dhcp4 if default else link.dhcp6 for link in merged]
        if wanted is None:
            wanted = any(in_effect) if in_effect else default
        if not (wanted and (any(in_effect) if running is None else running)):
            if any(each.identity == (kind, works.text_of(name)) for each in work.context.below or ()):
                work.remove(kind, works.text_of(name), switch or options)
            elif running is False and default and not work.whole and work.context.below is None:
                message = (
                    f"`dhcp: false` has no document: delete the {kind} of this link if another file has one"
                )
                work.note(message, switch or options)
            continue
        duid = None if default else options.find("duidv6")
        # v1alpha1 sends no client identifier and the document the MAC, which could change the lease.
        identifier = works.made("duid" if duid else "none", switch or options)
        fields = {"routeMetric": options.find("routeMetric"), "clientIdentifier": identifier, "duidRaw": duid}
        work.put(kind, fields, works.text_of(name) if isinstance(name, str) or not name.tag else name)


def _vip(work: Work, vip: nodes.Map, link: works.Name) -> None:
    if not vip.entries:
        return
    path, ip = f"{PATH}[].vip", vip.find("ip")
    if "equinixMetal" in vip.entries:
        raise NoHomeError(f"{path}.equinixMetal", vip, "no document has such a field")
    if not isinstance(ip, nodes.Scalar):
        raise NoHomeError(path, vip, "a VIP document is named after its address")
    # An entry holds one VIP, so this one displaced a lower layer's.
    for document in work.context.below or ():
        ours = document.kind in network.VIP_KINDS and document.body.text("link") == works.text_of(link)
        if ours and document.name != work.peek(ip) and document.body.source.file != vip.source.file:
            work.remove(document.kind, document.name, vip)
    token = work.mapping(vip.find("hcloud"), f"{path}.hcloud").find("apiToken")
    if token is not None and any(
        each.identity == ("Layer2VIPConfig", ip.text) for each in work.context.below or ()
    ):
        work.remove("Layer2VIPConfig", ip.text, vip)
    work.put("HCloudVIPConfig" if token else "Layer2VIPConfig", {"link": link, "apiToken": token}, ip)


MOVE = Move(PATH, "v1.12", PATH, _interfaces)
