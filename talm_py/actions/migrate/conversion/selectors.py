"""A legacy `deviceSelector` as link aliases: one name for each NIC that it picks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ....machine import facts, names, selectors
from ....talos import cel, network
from ....talos import config as configs
from ....yamltree import nodes
from . import draft
from .draft import Conversion, NoHomeError

_PATH = "machine.network.interfaces[].deviceSelector"
_UNIQUE = ("permanentAddr", "hardwareAddr", "busPath")
_VIRTUAL_DRIVERS = ("bonding", "bridge", "802.1Q VLAN Support", "dummy", "wireguard", "veth", "tun")


class Alias(NamedTuple):
    """A NIC's alias. `link` is the kernel's name for it, if all nodes agree."""

    name: str
    link: str = ""


class _Match(NamedTuple):
    """A node's NICs, and those that a selector picks, in Talos's order."""

    nics: draft.Nics
    picked: list[str]


def pick(conversion: Conversion, node: nodes.Node, *, bonded: bool = False) -> list[Alias]:
    """Write the LinkAliasConfigs that pick what a deviceSelector picked, and list the names that they give."""
    patterns = _read_patterns(conversion, node)
    if bonded and "hardwareAddr" in patterns:
        patterns = _by_permanent_address(conversion, node, patterns)
    matches = [
        _Match(nics, [name for name in sorted(nics) if selectors.fits(patterns, nics[name])])
        for nics in conversion.context.nics
        if nics is not None
    ]
    is_exact = any("*" not in patterns.get(key, "*") for key in _UNIQUE)
    if not is_exact and (None in conversion.context.nics or (bonded and not matches)):
        advice = "record them with `template -I`" if conversion.context.nics else "give them with --facts"
        raise NoHomeError(_PATH, node, f"no facts tell how many NICs it matches; {advice}")
    if any(match.picked for match in matches):
        return _name_each(conversion, node, patterns, matches, bonded=bonded)
    name = _write_alias(conversion, node, patterns)
    if not is_exact and not matches:
        conversion.note(
            f"the alias {name} must match exactly one link, whereas the deviceSelector took every match",
            node,
            "Talos skips an alias that matches several; with --facts, each NIC gets its own",
        )
    return [Alias(name)]


def _read_patterns(conversion: Conversion, node: nodes.Node) -> dict[str, str]:
    selector = conversion.mapping(node, _PATH)
    patterns = {
        key: text
        for key in selectors.FIELDS
        if (text := conversion.literal(selector.find(key), f"{_PATH}.{key}"))
    }
    physical = conversion.flag(selector.find("physical"), f"{_PATH}.physical")
    driver = patterns.get("driver", "")
    names_virtual = driver.strip("*") and any(cel.glob(driver, each) for each in _VIRTUAL_DRIVERS)
    if physical is False or (not physical and (names_virtual or not patterns)):
        raise NoHomeError(_PATH, node, "an alias picks only physical links")
    return patterns


def _by_permanent_address(
    conversion: Conversion, node: nodes.Node, current: dict[str, str]
) -> dict[str, str]:
    """Talos works aliases out anew at each change, and a bond gives its members one current address."""
    patterns = selectors.for_bond_member(current)
    for cards in filter(None, conversion.context.nics):
        if any(selectors.fits(current, nic) for nic in cards.values()) and not any(
            selectors.fits(patterns, nic) for nic in cards.values()
        ):
            raise NoHomeError(_PATH, node, "a bond member's alias needs its permanent address")
    conversion.note(
        "a bond overwrites its members' `hardwareAddr`, so the alias goes by the permanent address",
        node,
        "check that `talosctl get links -o yaml` shows this address as `permanentAddr`",
    )
    return patterns


def _name_each(
    conversion: Conversion, node: nodes.Node, patterns: dict[str, str], matches: list[_Match], *, bonded: bool
) -> list[Alias]:
    """List the aliases that the picked NICs have on every node. A node with more gets the rest in its own part."""
    matches = [match for match in matches if match.picked]
    earlier = [_given(conversion, match.nics) for match in matches]
    held = [
        (nic, given.get(nic)) for match, given in zip(matches, earlier, strict=True) for nic in match.picked
    ]
    plain = selectors.alias_name(patterns)
    # Another layer's alias may be for this one node, and an entry that stays in v1alpha1 works on any.
    for nic, alias in held if not bonded else ():
        if alias and alias != plain and not _is_own(conversion, alias, patterns):
            raise NoHomeError(_PATH, node, f"{nic} has the alias {alias}")
    if any(alias in (None, plain) for _, alias in held):
        _write_aliases(conversion, node, patterns, matches)
    found = []
    for match, before in zip(matches, earlier, strict=True):
        given = _given(conversion, match.nics)
        if not (before.items() <= given.items() and given.keys() >= set(match.picked)):
            raise NoHomeError(_PATH, node, "its alias would compete with another one for a NIC")
        found.append({given[nic]: nic for nic in match.picked})
    common = [name for name in found[0] if all(name in each for each in found)]
    if not common:
        raise NoHomeError(_PATH, node, "its NICs have other aliases on each node")
    if any(len(match.picked) > 1 for match in matches):
        conversion.note(
            f"the selector matches several NICs, which now go by name: {', '.join(common)}",
            node,
            "a NIC that is added later has to be named too",
        )
    return [
        Alias(name, found[0][name] if len({each[name] for each in found}) == 1 else "") for name in common
    ]


def _name_pattern(patterns: dict[str, str]) -> str:
    """Name an alias for several NICs. It sorts after `nic-`, so it leaves a NIC to an alias for that one alone."""
    return f"port{selectors.alias_name(patterns).removeprefix('nic')}-%d"


def _is_own(conversion: Conversion, alias: str, patterns: dict[str, str]) -> bool:
    """Tell whether a NIC has its alias from this file, or from the same selector in another."""
    own = {_name_pattern(patterns), *(each.name for each in _own_aliases(conversion))}
    return alias in own or re.sub("[0-9]+$", "%d", alias) in own


def _own_aliases(conversion: Conversion) -> list[configs.Document]:
    """List the aliases of the file that is being converted, old and new."""
    new = (
        nodes.build_map(fields, conversion.legacy.source)
        for key, fields in conversion.documents.items()
        if key.kind == network.ALIAS_KIND
    )
    old = (root for (kind, _), root in conversion.others.items() if kind == network.ALIAS_KIND)
    return [configs.Document(network.ALIAS_KIND, root.text("name"), root) for root in (*new, *old)]


def _given(conversion: Conversion, nics: draft.Nics) -> dict[str, str]:
    """Work out which NIC Talos gives which alias. A selector behind a `!ref` is left to the comparison."""
    lower = [each for each in conversion.context.below or () if each.kind == network.ALIAS_KIND]
    by_name = {each.name: each for each in (*lower, *_own_aliases(conversion))}
    plain = [each for each in by_name.values() if not any(part.tag for part in nodes.walk(each.body))]
    return names.Names(plain, facts.Facts.of(facts.LINKS, nics), conversion.context.schema.contract).aliases


def _write_aliases(
    conversion: Conversion, node: nodes.Node, patterns: dict[str, str], matches: list[_Match]
) -> None:
    if all(len(match.picked) == 1 for match in matches):
        _write_alias(conversion, node, patterns)
    elif conversion.context.schema.contract.sorts_link_aliases:
        _write_alias(conversion, node, patterns, _name_pattern(patterns))
    else:
        for narrower in _tell_apart(node, matches):
            _write_alias(conversion, node, patterns | narrower)


def _tell_apart(node: nodes.Node, matches: list[_Match]) -> list[dict[str, str]]:
    """Find a field with a value of its own for each picked NIC, the same on every node."""
    for key in ("busPath", "permanentAddr"):
        first, *others = ([match.nics[nic].get(key, "") for nic in match.picked] for match in matches)
        if all(first) and len(set(first)) == len(first) and all(set(each) == set(first) for each in others):
            return [{key: value} for value in first]
    raise NoHomeError(
        _PATH, node, "it matches other NICs on each node, and one alias names several from v1.13"
    )


def _write_alias(conversion: Conversion, node: nodes.Node, patterns: dict[str, str], name: str = "") -> str:
    name = name or selectors.alias_name(patterns)
    expression = draft.build_at(selectors.as_expression(patterns), node)
    conversion.put(network.ALIAS_KIND, {"selector.match": expression}, name)
    return name


def finds_members(conversion: Conversion, aliases: Sequence[Alias]) -> bool:
    """Tell whether every node with facts has a NIC under one of these names."""
    given = (_given(conversion, nics) for nics in conversion.context.nics if nics is not None)
    return all(any(alias.name in each.values() for alias in aliases) for each in given)
