"""`machine.network.interfaces` as link, DHCP, VIP and alias documents."""

import re
from typing import Any

from ....machine import bonds
from ....machine import selectors as link_selectors
from ....talos import config as configs
from ....talos import literals, network
from ....yamltree import nodes
from . import addressing, draft, selectors
from .draft import Conversion, Move, NoHomeError

PATH = addressing.PATH
_SOUNDS_VIRTUAL = re.compile(r"(bond|br|bridge|vmbr|wg|dummy|vlan)\d*|(br|wg|bond)-.*|.*\.\d+")


def _interfaces(conversion: Conversion) -> None:
    given = conversion.find(PATH)
    if given is None:
        conversion.take(PATH)
        return
    conversion.clear(given, PATH, *network.KINDS)
    entries = [conversion.mapping(item, PATH) for item in conversion.items(given, PATH)]
    if conversion.whole and entries and not conversion.context.nics and not any(map(_reaches_out, entries)):
        raise NoHomeError(PATH, given, "the node relies on default DHCP, which any link document turns off")
    staying: list[nodes.Node] = []
    # A port comes after the bridges, so that it finds its own converted or not.
    for entry in sorted(entries, key=lambda entry: "bridgePort" in entry.entries):
        staying.append(entry)
        label = f"the interface {_label(conversion, entry)}"
        with conversion.unit(label):
            conversion.check_free(label, entry)
            if label in conversion.kept:
                raise NoHomeError(PATH, entry, "an earlier entry for it stays")
            _device(conversion, entry, entries)
            staying.pop()
    holder = conversion.mapping(conversion.find("machine.network"), PATH)
    conversion.take(PATH)
    rest = [entry for entry in entries if entry in staying]
    rest = [entry for entry in rest if entry.entries]
    section = conversion.legacy.find("machine", "network")
    if rest and isinstance(section, nodes.Map):
        section.entries["interfaces"] = nodes.Seq(list(rest), holder.source, given.line)
    if len(staying) < len(entries) and not conversion.whole and conversion.context.below is None:
        message = "with link documents, Talos no longer runs DHCP on the links that nothing names"
        conversion.note(message, given, "add a DHCPv4Config for each such link that the node needs")


def _reaches_out(entry: nodes.Map) -> bool:
    """Whether an entry gives the node an address on a real network."""
    holders = (
        [] if entry.get("wireguard") or entry.get("dummy") or entry.text("interface") == "lo" else [entry]
    )
    holders += entry.maps("vlans")
    return any(holder.get(key) for holder in holders for key in ("addresses", "cidr", "dhcp"))


def _label(conversion: Conversion, entry: nodes.Map) -> str:
    if name := entry.text("interface"):
        return conversion.peek(entry.find("interface")) or name
    selector = entry.find("deviceSelector")
    return link_selectors.alias_name(selector.data() if isinstance(selector, nodes.Map) else {})


def _device(conversion: Conversion, entry: nodes.Map, siblings: list[nodes.Map]) -> None:
    selector, given = entry.find("deviceSelector"), entry.find("interface")
    if draft.directive(entry):
        _forget(conversion, entry, _label(conversion, entry))
        if draft.is_delete(entry):
            return
    if conversion.flag(entry.find("ignore"), f"{PATH}[].ignore"):
        raise NoHomeError(f"{PATH}[].ignore", entry, "no document has such a field")
    if selector is not None:
        aliases = selectors.pick(conversion, selector)
        if len(aliases) > 1 and any(holder.get("vip") for holder in (entry, *entry.maps("vlans"))):
            raise NoHomeError(
                f"{PATH}[].vip", entry, "a VIP document names one link, and the selector picks several"
            )
        for alias in aliases:
            _link(conversion, entry, siblings, alias.name, alias.link or alias.name)
    elif isinstance(given, nodes.Scalar):
        _link(conversion, entry, siblings, given, conversion.peek(given) or "")
    else:
        raise NoHomeError(PATH, entry, "the entry names no link")


def _link(
    conversion: Conversion, entry: nodes.Map, siblings: list[nodes.Map], name: draft.Name, kernel_name: str
) -> None:
    selector = entry.find("deviceSelector")
    kind = _kind(conversion, entry, draft.text_of(name) if selector else kernel_name, siblings)
    if kind != "LinkConfig" and selector is not None:
        raise NoHomeError(f"{PATH}[].deviceSelector", selector, "an alias picks only physical links")
    if kind != "LinkConfig" and ("LinkConfig", kernel_name) in conversion.others:
        raise NoHomeError(PATH, entry, "a LinkConfig has the same name")
    if kind == "VLANConfig" and conversion.whole:
        raise NoHomeError(PATH, entry, "it restates a VLAN of another entry")
    conversion.document(kind, name)
    if kind == "BondConfig":
        _bond(conversion, conversion.mapping(entry.find("bond"), f"{PATH}[].bond"), name, kernel_name)
    elif kind == "BridgeConfig":
        bridge = conversion.mapping(entry.find("bridge"), f"{PATH}[].bridge")
        addressing.extend(conversion, kind, name, "links", bridge.find("interfaces"))
        for old, new in network.document_keys("bridge").items():
            section, _, key = old.partition(".")
            if key:
                holder = conversion.mapping(bridge.find(section), f"{PATH}[].bridge.{section}")
                conversion.put(kind, {new: holder.find(key)}, name)
    elif kind == "WireguardConfig":
        _wireguard(conversion, conversion.mapping(entry.find("wireguard"), f"{PATH}[].wireguard"), name)
    addressing.convert(conversion, entry, kind, name, kernel_name)
    master = conversion.mapping(entry.find("bridgePort"), f"{PATH}[].bridgePort").find("master")
    if isinstance(master, nodes.Scalar):
        conversion.check_free(f"the interface {master.text}", master)
        if f"the interface {master.text}" in conversion.kept:
            raise NoHomeError(f"{PATH}[].bridgePort", master, "its bridge stays in v1alpha1")
        addressing.extend(
            conversion, "BridgeConfig", master.text, "links", draft.build_at([draft.text_of(name)], master)
        )
    if selector is not None and kernel_name == name and (vlans := entry.find("vlans")):
        message = (
            f"these VLANs are renamed: the parent's kernel name is not known, so they go by {kernel_name}"
        )
        conversion.note(message, vlans, "set each VLANConfig's `name` to PARENT.ID if anything refers to it")
    _vlans(conversion, entry, name, kernel_name)


def _kind(conversion: Conversion, entry: nodes.Map, name: str, siblings: list[nodes.Map]) -> str:
    """An entry that only adds to a link does not say what the link is."""
    present = [each for config in conversion.context.present for each in config.legacy.maps(*PATH.split("."))]
    kinds = set()
    for each in [entry, *(each for each in siblings + present if name and each.text("interface") == name)]:
        kinds |= {
            kind
            for key, kind in network.SECTIONS.items()
            if (conversion.flag(each.find(key), f"{PATH}[].dummy") if key == "dummy" else key in each.entries)
        }
    known = [each.identity for each in conversion.context.below or ()] + list(conversion.others)
    if not kinds or entry.entries.keys().isdisjoint(network.SECTIONS):
        kinds |= {kind for kind, other in known if other == name and kind in network.LINK_KINDS}
    if len(kinds) > 1:
        raise NoHomeError(PATH, entry, f"the link is a {' here and a '.join(sorted(kinds))} there")
    if not kinds and _SOUNDS_VIRTUAL.fullmatch(name):
        raise NoHomeError(PATH, entry, "nothing here tells what kind of link it is")
    return kinds.pop() if kinds else "LinkConfig"


def _forget(conversion: Conversion, cause: nodes.Node, name: str) -> None:
    """Delete a link, with all that its entry held."""
    below = conversion.lower(cause, PATH)
    names = {name} | {each.name for each in below if each.body.text("parent") == name}
    for document in below:
        if document.kind in network.KINDS and (document.name in names or document.body.text("link") in names):
            conversion.remove(document.kind, document.name, cause)


def _bond(conversion: Conversion, bond: nodes.Map, name: draft.Name, kernel_name: str) -> None:
    path = f"{PATH}[].bond"
    if draft.directive(bond):
        raise NoHomeError(path, bond, "the document has no section for a `$patch` to act on")
    renames = network.document_keys("bond")
    fields: dict[str, Any] = {renames.get(key, key): node for key, node in bond.entries.items()}
    for key in ("primary", "adActorSystem"):
        if conversion.context.schema.has("BondConfig", [key]):
            _check_primary(conversion, bond)
        elif (node := fields.pop(key, None)) is not None and node.data():
            raise NoHomeError(f"{path}.{key}", node, "BondConfig has no such field")
    members, picks = fields.pop("links", None), fields.pop("deviceSelectors", None)
    if picks is not None:
        given = conversion.items(picks, path)
        aliases = [alias for each in given for alias in selectors.pick(conversion, each, bonded=True)]
        if given and not selectors.finds_members(conversion, aliases):
            reason = "on a node where they match nothing, Talos makes no bond"
            raise NoHomeError(f"{path}.deviceSelectors", picks, reason)
        if aliases:
            members = draft.build_at(list(dict.fromkeys(alias.name for alias in aliases)), picks)
            members = draft.mark_replacing(members) if draft.directive(picks) else members
    addressing.extend(conversion, "BondConfig", name, "links", members)
    # In v1alpha1 these say nothing, whereas in the document they overwrite or fail.
    fields = {key: node for key, node in fields.items() if node.data() is False or node.data() not in ("", 0)}
    if (
        "bondMode" not in fields
        and not _is_known(conversion, ("BondConfig", kernel_name))
        and members is not None
    ):
        fields = {
            "bondMode": conversion.document("BondConfig", name).get("bondMode", bonds.DEFAULT_MODE)
        } | fields
    conversion.put("BondConfig", fields, name)


def _check_primary(conversion: Conversion, bond: nodes.Map) -> None:
    primary, path = bond.find("primary"), f"{PATH}[].bond.primary"
    if primary is None or not primary.data():
        return
    if conversion.peek(primary) not in map(conversion.peek, bond.scalars("interfaces")):
        raise NoHomeError(path, primary, "BondConfig takes only a name that is listed beside it")
    if conversion.peek(bond.find("mode")) not in ("active-backup", "balance-tlb", "balance-alb"):
        raise NoHomeError(path, primary, "BondConfig takes it only beside a mode that has one")


def _is_known(conversion: Conversion, identity: configs.Identity) -> bool:
    below = conversion.context.below
    return not conversion.whole and (
        below is None or any(each.identity == identity and each.body.text("bondMode") for each in below)
    )


def _wireguard(conversion: Conversion, section: nodes.Map, name: draft.Name) -> None:
    path = f"{PATH}[].wireguard"
    if draft.directive(section):
        raise NoHomeError(path, section, "the document has no section for a `$patch` to act on")
    peers = section.find("peers")
    for peer in peers.items if isinstance(peers, nodes.Seq) else ():
        endpoint = peer.find("endpoint") if isinstance(peer, nodes.Map) else None
        if endpoint is not None and (text := conversion.peek(endpoint)):
            try:
                literals.address(text.rpartition(":")[0].strip("[]"))
            except ValueError:
                raise NoHomeError(
                    f"{path}.peers[].endpoint", endpoint, "the document takes no host name"
                ) from None
    conversion.put(
        "WireguardConfig", {key: node for key, node in section.entries.items() if key != "peers"}, name
    )
    addressing.extend(conversion, "WireguardConfig", name, "peers", peers)


def _vlans(conversion: Conversion, entry: nodes.Map, parent: draft.Name, kernel_name: str) -> None:
    path, vlans = f"{PATH}[].vlans", entry.find("vlans")
    if vlans is not None and draft.directive(vlans):
        for document in conversion.lower(vlans, path):
            if document.body.text("parent") == draft.text_of(parent):
                _forget(conversion, vlans, document.name)
    for item in conversion.items(vlans, path):
        vlan = conversion.mapping(item, path)
        number = conversion.literal(vlan.find("vlanId"), f"{path}[].vlanId")
        if not kernel_name or not number:
            raise NoHomeError(path, vlan, "a VLAN's name is made of its parent's name and its id")
        name = network.legacy_vlan_name(kernel_name, vlan.get("vlanId"))
        if draft.directive(vlan):
            _forget(conversion, vlan, name)
        if not draft.is_delete(vlan):
            named = nodes.string(name, vlan)
            conversion.put("VLANConfig", {"vlanID": vlan.find("vlanId"), "parent": parent}, named)
            addressing.convert(conversion, vlan, "VLANConfig", name, name)


MOVE = Move(PATH, "v1.12", PATH, _interfaces)
