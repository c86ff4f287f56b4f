"""A legacy `deviceSelector` as a link alias."""

from typing import NamedTuple

from ....machine import selectors
from ....yamltree import nodes
from . import draft

_PATH = "machine.network.interfaces[].deviceSelector"
_UNIQUE = ("permanentAddr", "hardwareAddr", "busPath")


class Alias(NamedTuple):
    """A link alias. `exact` says that no second NIC can match; `link` is the kernel's name, if all nodes agree."""

    name: str
    match: str
    exact: bool
    link: str


def _patterns(conversion: draft.Conversion, node: nodes.Node) -> dict[str, str]:
    selector = conversion.mapping(node, _PATH)
    return {
        key: text
        for key in selectors.FIELDS
        if (text := conversion.literal(selector.find(key), f"{_PATH}.{key}"))
    }


def alias(conversion: draft.Conversion, node: nodes.Node, *, bonded: bool = False) -> Alias:
    """Write the LinkAliasConfig that picks what a deviceSelector picked."""
    patterns = _patterns(conversion, node)
    if bonded and "hardwareAddr" in patterns:
        # Talos works aliases out anew at each change, and a bond gives its members one current address.
        current, patterns = patterns, selectors.for_bond_member(patterns)
        for cards in filter(None, conversion.context.nics):
            if any(selectors.fits(current, nic) for nic in cards.values()) and not any(
                selectors.fits(patterns, nic) for nic in cards.values()
            ):
                raise draft.NoHomeError(_PATH, node, "a bond member's alias needs its permanent address")
        conversion.note(
            "a bond overwrites its members' `hardwareAddr`, so the alias goes by the permanent address",
            node,
            "check that `talosctl get links -o yaml` shows this address as `permanentAddr`",
        )
    physical = conversion.flag(conversion.mapping(node, _PATH).find("physical"), f"{_PATH}.physical")
    if physical is False or not (patterns or physical):
        raise draft.NoHomeError(_PATH, node, "an alias picks only physical links")
    exact = any("*" not in patterns.get(key, "*") for key in _UNIQUE)
    picked = set()
    for nics in conversion.context.nics:
        found = [name for name, nic in (nics or {}).items() if selectors.fits(patterns, nic)]
        if len(found) > 1 or (nics is None and not exact):
            count = f"it matches {' and '.join(found)}" if found else "no facts tell how many it matches"
            raise draft.NoHomeError(_PATH, node, f"an alias must match exactly one link, and {count}")
        picked.add(found[0] if found else "")
    link = picked.pop() if len(picked) == 1 else ""
    result = Alias(selectors.alias_name(patterns), selectors.as_expression(patterns), exact, link)
    if not exact and not conversion.context.nics:
        conversion.note(
            f"the alias {result.name} must match exactly one link, whereas the deviceSelector took every match",
            node,
            "check with `talosctl get links`; Talos skips an alias that matches several",
        )
    conversion.put("LinkAliasConfig", {"selector.match": draft.build_at(result.match, node)}, result.name)
    return result
