"""A legacy `deviceSelector` as a link alias."""

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple

from ....talos import cel
from ....yamltree import nodes
from . import draft

_PATH = "machine.network.interfaces[].deviceSelector"
_SUBJECTS = {
    "permanentAddr": "mac(link.permanent_addr)",
    "hardwareAddr": "mac(link.hardware_addr)",
    "busPath": "link.bus_path",
    "pciID": "link.pciid",
    "driver": "link.driver",
}
_UNIQUE = ("permanentAddr", "hardwareAddr", "busPath")


class Alias(NamedTuple):
    """`exact` says that no second card can match. `link` is the kernel's name, where all nodes agree on it."""

    name: str
    match: str
    exact: bool
    link: str


def name_of(patterns: Mapping[str, str]) -> str:
    """For one address or bus path, the name that the charts give the same NIC."""
    keys = [key for key in _SUBJECTS if patterns.get(key)]
    if len(keys) == 1 and "*" not in (value := patterns[keys[0]]):
        return "nic-" + (value.replace(":", "") if keys[0].endswith("Addr") else re.sub(r"\W+", "-", value))
    spelled = ",".join(f"{key}={patterns[key]}" for key in keys)
    return f"nic-{hashlib.sha256(spelled.encode()).hexdigest()[:6]}" if keys else "nic"


def patterns_of(work: draft.Work, node: nodes.Node) -> dict[str, str]:
    selector = work.mapping(node, _PATH)
    return {key: text for key in _SUBJECTS if (text := work.literal(selector.find(key), f"{_PATH}.{key}"))}


def alias(work: draft.Work, node: nodes.Node, *, bonded: bool = False) -> Alias:
    patterns = patterns_of(work, node)
    if bonded and "hardwareAddr" in patterns:
        # Talos works aliases out anew at each change, and a bond gives its members one current address.
        current = dict(patterns)
        patterns = {"permanentAddr": patterns.pop("hardwareAddr")} | patterns
        for cards in filter(None, work.context.nics):
            if any(_fits(current, nic) for nic in cards.values()) and not any(
                _fits(patterns, nic) for nic in cards.values()
            ):
                raise draft.NoHomeError(_PATH, node, "a bond member's alias needs its permanent address")
        work.note(
            "a bond overwrites its members' `hardwareAddr`, so the alias goes by the permanent address",
            node,
            "check that `talosctl get links -o yaml` shows this address as `permanentAddr`",
        )
    physical = work.flag(work.mapping(node, _PATH).find("physical"), f"{_PATH}.physical")
    if physical is False or not (patterns or physical):
        raise draft.NoHomeError(_PATH, node, "an alias picks only physical links")
    exact = any("*" not in patterns.get(key, "*") for key in _UNIQUE)
    picked = set()
    for nics in work.context.nics:
        found = [name for name, nic in (nics or {}).items() if _fits(patterns, nic)]
        if len(found) > 1 or (nics is None and not exact):
            count = f"it matches {' and '.join(found)}" if found else "no facts tell how many it matches"
            raise draft.NoHomeError(_PATH, node, f"an alias must match exactly one link, and {count}")
        picked.add(found[0] if found else "")
    tests = [
        f"glob({cel.quote(text)}, {_SUBJECTS[key]})"
        if "*" in text
        else f"{_SUBJECTS[key]} == {cel.quote(text)}"
        for key, text in patterns.items()
    ]
    result = Alias(
        name_of(patterns), " && ".join(tests) or "true", exact, picked.pop() if len(picked) == 1 else ""
    )
    if not exact and not work.context.nics:
        work.note(
            f"the alias {result.name} must match exactly one link, whereas the deviceSelector took every match",
            node,
            "check with `talosctl get links`; Talos skips an alias that matches several",
        )
    work.put("LinkAliasConfig", {"selector.match": draft.made(result.match, node)}, result.name)
    return result


def _fits(patterns: Mapping[str, str], nic: Mapping[str, str]) -> bool:
    return all(cel.glob(pattern, nic.get(key, "")) for key, pattern in patterns.items())
