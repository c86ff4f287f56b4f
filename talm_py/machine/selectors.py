"""Link selectors: which links a v1alpha1 `deviceSelector` matches, and the same selector in CEL."""

import hashlib
import re
from collections.abc import Mapping

from ..talos import cel
from ..yamltree import nodes
from . import facts

# Each key of a deviceSelector is also a field of LinkStatus. The values are that field in CEL.
FIELDS = {
    "permanentAddr": "mac(link.permanent_addr)",
    "hardwareAddr": "mac(link.hardware_addr)",
    "busPath": "link.bus_path",
    "pciID": "link.pciid",
    "driver": "link.driver",
}
MAC_FIELDS = ("permanentAddr", "hardwareAddr")

Patterns = Mapping[str, str]


def is_physical(link: facts.Spec) -> bool:
    """Tell whether Talos takes a link for a NIC."""
    return link.get("type") == "ether" and not link.get("kind")


def read_patterns(selector: nodes.Map) -> dict[str, str]:
    """Return the globs of a deviceSelector, by field."""
    return {key: text for key in FIELDS if (text := selector.text(key))}


def fits(patterns: Patterns, link: Mapping[str, object]) -> bool:
    """Tell whether a link matches all the globs."""
    return all(cel.glob(pattern, str(link.get(key) or "")) for key, pattern in patterns.items())


def match(selector: nodes.Map, links: Mapping[str, facts.Spec]) -> list[str]:
    """Return the links that a deviceSelector matches, in name order. An empty selector matches none."""
    patterns, physical = read_patterns(selector), selector.get("physical")
    if not patterns and physical is None:
        return []
    return [
        name
        for name, link in sorted(links.items())
        if fits(patterns, link) and physical in (None, is_physical(link))
    ]


def as_expression(patterns: Patterns) -> str:
    """Write the globs of a deviceSelector as the CEL of a link alias."""
    tests = [
        f"glob({cel.quote(text)}, {FIELDS[key]})" if "*" in text else f"{FIELDS[key]} == {cel.quote(text)}"
        for key, text in patterns.items()
    ]
    return " && ".join(tests) or "true"


def for_bond_member(patterns: Patterns) -> dict[str, str]:
    """Go by the permanent address instead of the current one, which a bond overwrites."""
    rest = {key: text for key, text in patterns.items() if key != "hardwareAddr"}
    return {"permanentAddr": patterns["hardwareAddr"]} | rest if "hardwareAddr" in patterns else rest


def alias_name(patterns: Patterns) -> str:
    """Name the alias that stands for these globs. The charts and `migrate` give one NIC the same name."""
    keys = [key for key in FIELDS if patterns.get(key)]
    if len(keys) == 1 and "*" not in (value := patterns[keys[0]]):
        return "nic-" + (value.replace(":", "") if keys[0] in MAC_FIELDS else re.sub(r"\W+", "-", value))
    spelled = ",".join(f"{key}={patterns[key]}" for key in keys)
    return f"nic-{hashlib.sha256(spelled.encode()).hexdigest()[:6]}" if keys else "nic"
