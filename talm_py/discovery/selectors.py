"""Every place where a config picks a disk, and the disks of a node that each one matches."""

import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import errors
from ..talos import cel, literals
from ..talos import config as configs
from ..yamltree import nodes
from . import inventory

VOLUME_KINDS = ("VolumeConfig", "UserVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig")
_MATCH = ("provisioning", "diskSelector", "match")
_GLOBS = {key: key for key in ("uuid", "wwid", "model", "serial", "modalias")} | {"busPath": "bus_path"}
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class Selector(NamedTuple):
    """`owner` is a field such as `machine.install.disk`, or a document such as `UserVolumeConfig/data`.

    `matches` are in Talos's order: an install takes the first, and a volume the first with room.
    """

    owner: str
    document: configs.Identity
    text: str
    where: errors.Location
    matches: tuple[inventory.Disk, ...]
    installs: bool = False


def disk_selectors(
    config: configs.Config, disks: Sequence[inventory.Disk], installed_on: str = ""
) -> list[Selector]:
    """The install's come first. An install `disk` beside a `diskSelector` is left out, as Talos ignores it.

    `system_disk` is true for the disk at the path `installed_on`, else for the one the config installs to.
    """
    ordered = sorted(disks, key=lambda disk: disk.name)
    found = list(_installs(config, ordered))
    system = installed_on or next((each.matches[0].path for each in found if each.matches), "")
    for index, entry in enumerate(config.legacy.maps("machine", "disks")):
        if entry.text("device"):
            found.append(_by_path(f"machine.disks[{index}].device", entry, "device", ordered))
    volumes = (document for document in config.all(*VOLUME_KINDS) if document.body.text(*_MATCH))
    return found + [_by_expression(document, ordered, system) for document in volumes]


def _installs(config: configs.Config, disks: Sequence[inventory.Disk]) -> Iterator[Selector]:
    if (unattended := config.find("UnattendedInstallConfig")) and unattended.body.text(*_MATCH):
        # Talos evaluates an install's selector with `system_disk` false for every disk.
        yield _by_expression(unattended, disks, "", installs=True)
    install = config.legacy.find("machine", "install")
    if not isinstance(install, nodes.Map):
        return
    if isinstance(selector := install.find("diskSelector"), nodes.Map):
        yield Selector(
            owner="machine.install.diskSelector",
            document=(configs.LEGACY, ""),
            text=", ".join(f"{key}: {selector.text(key)}" for key in selector.entries) or "{}",
            where=next(reversed(selector.entries.values()), selector).where,
            matches=tuple(disk for disk in disks if legacy_matches(selector, disk.spec)),
            installs=True,
        )
    elif install.text("disk"):
        yield _by_path("machine.install.disk", install, "disk", disks, installs=True)


def _by_path(
    owner: str, holder: nodes.Map, key: str, disks: Sequence[inventory.Disk], *, installs: bool = False
) -> Selector:
    return Selector(
        owner=owner,
        document=(configs.LEGACY, ""),
        text=holder.text(key),
        where=holder.entries[key].where,
        matches=tuple(disk for disk in disks if is_at(disk, holder.text(key))),
        installs=installs,
    )


def _by_expression(
    document: configs.Document, disks: Sequence[inventory.Disk], system: str, *, installs: bool = False
) -> Selector:
    expression = document.body.find(*_MATCH)
    assert isinstance(expression, nodes.Scalar)
    return Selector(
        owner=str(document),
        document=document.identity,
        text=expression.text,
        where=expression.where,
        matches=tuple(disk for disk in disks if cel_matches(expression, disk, system)),
        installs=installs,
    )


def links(disk: inventory.Disk) -> list[str]:
    return sorted(disk.spec.get("symlinks") or ())


def is_at(disk: inventory.Disk, path: str) -> bool:
    return path == disk.path or path in links(disk)


def cel_matches(expression: nodes.Scalar, disk: inventory.Disk, system: str) -> bool:
    """`system` is the path of the system disk."""
    try:
        return cel.disk_matches(expression.text, disk.spec, system_disk=disk.path == system)
    except errors.TalmError as error:
        problem = error.problems[0]
        raise errors.TalmError(problem.message, where=expression.where, hint=problem.hint) from None


def legacy_matches(selector: nodes.Map, disk: cel.Spec) -> bool:
    """Whether a `machine.install.diskSelector` takes the disk that has this spec."""
    tests = [bool(disk.get("transport")), not disk.get("readonly"), not disk.get("cdrom")]
    tests += [
        cel.glob(selector.text(key), str(disk.get(field) or ""))
        for key, field in _GLOBS.items()
        if selector.text(key)
    ]
    if kind := selector.text("type"):
        kinds = {"nvme": disk.get("transport") == "nvme", "sd": disk.get("transport") == "mmc"}
        kinds |= {"hdd": bool(disk.get("rotational")), "ssd": not disk.get("rotational")}
        tests.append(kinds.get(kind, False))
    if size := selector.text("size").strip():
        amount = size.lstrip("<>=")
        compare = _COMPARISONS.get(size.removesuffix(amount), operator.eq)
        tests.append(compare(disk.get("size", 0), literals.byte_size(amount.strip())))
    return all(tests)
