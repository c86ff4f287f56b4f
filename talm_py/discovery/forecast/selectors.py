"""Which links and disks a selector picks, in the legacy form and in CEL."""

from collections.abc import Mapping
from typing import Any

from ...machine import facts
from ...talos import cel
from ...talos import config as configs
from ...yamltree import nodes
from .. import selectors as disk_selectors

Spec = dict[str, Any]

_LINK_GLOBS = {key: key for key in ("hardwareAddr", "permanentAddr", "pciID", "driver", "busPath")}


def physical(link: Spec) -> bool:
    return link.get("type") == "ether" and not link.get("kind")


def legacy_links(selector: nodes.Map, links: Mapping[str, Spec]) -> list[str]:
    def fits(link: Spec) -> bool:
        tests = _globs(selector, _LINK_GLOBS, link)
        if (wanted := selector.get("physical")) is not None:
            tests.append(wanted == physical(link))
        return bool(tests) and all(tests)

    return [name for name in sorted(links) if fits(links[name])]


def cel_links(expression: str, links: Mapping[str, Spec]) -> list[str]:
    return [
        name for name in sorted(links) if physical(links[name]) and cel.link_matches(expression, links[name])
    ]


def cel_disks(expression: str, disks: Mapping[str, Spec]) -> list[str]:
    return [name for name in sorted(disks) if cel.disk_matches(expression, disks[name])]


def install_disk(config: configs.Config, found: facts.Facts) -> str | None:
    """The id of the disk that the config installs to, if the machine has it."""
    disks = {disk.id: disk.spec for disk in found.all(facts.DISKS)}
    selector = config.legacy.find("machine", "install", "diskSelector")
    if expression := config.body("UnattendedInstallConfig").text("provisioning", "diskSelector", "match"):
        matched = cel_disks(expression, disks)
    elif isinstance(selector, nodes.Map):
        matched = [name for name, disk in disks.items() if disk_selectors.legacy_matches(selector, disk)]
    else:
        path = config.legacy.text("machine", "install", "disk")
        matched = [
            name for name, disk in disks.items() if path in [f"/dev/{name}", *(disk.get("symlinks") or [])]
        ]
    return next((name for name in matched if not disks[name].get("readonly")), None)


def _globs(selector: nodes.Map, keys: dict[str, str], spec: Spec) -> list[bool]:
    patterns = {field: selector.text(key) for key, field in keys.items()}
    return [cel.glob(pattern, str(spec.get(field) or "")) for field, pattern in patterns.items() if pattern]
