"""Which disk Talos is installed on, and the steadiest way to name a disk."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .. import errors
from ..machine import disks as disk_model
from ..talos import cel
from ..talos import contract as contracts
from . import profile

# These links follow what is written on a disk, not the disk.
_CONTENT_LINK = re.compile(r"/dev/disk/by-id/(lvm|md|dm)-")
# How facts spell a byte that is not UTF-8. A selector with that text would match nothing on the node.
_ODD_BYTE = re.compile(r"\\x[89a-f][0-9a-f]")
# Below this, the boot partitions and EPHEMERAL do not fit: such a device is an eMMC boot area or the like.
_SMALLEST_SYSTEM_DISK = 3 * 10**9
_SELECTOR_KEYS = {field: key for key, field in disk_model.SELECTOR_GLOBS.items()}


class Install(NamedTuple):
    """`machine.install`'s `disk` or its `diskSelector`; the other is empty."""

    disk: str
    selector: dict[str, str]


class Trait(NamedTuple):
    """A field of the Disk resource, and what it is (or, for `symlinks`, holds) on one disk."""

    field: str
    value: str


def install_disk(node: profile.Profile, notes: list[errors.Problem], taken: Collection[str] = ()) -> str:
    """Pick the install disk of a node whose values name none. `taken` are the disks that have a role."""
    if node.system_disk:
        return node.system_disk
    if candidates := install_candidates(node, taken):
        return candidates[0].path
    if node.version and not node.disks and not contracts.parse(node.version).reports_disks:
        hint = "set `machine.install.disk` in a patch"
        notes.append(errors.Problem(f"Talos {node.version} does not report its disks", hint=hint))
        return ""
    if install_candidates(node):
        raise errors.TalmError(
            f"`disks` leaves no disk to install Talos on; the node reports:\n{format_list(node.disks)}",
            hint="give one disk the role `system`; a USB disk is not picked for you while there are others",
        )
    raise errors.TalmError(
        f"the node has no disk that Talos can be installed on; it reports:\n{format_list(node.disks)}",
        hint="attach a writable disk, and check that this Talos image has a driver for its controller",
    )


def install_candidates(node: profile.Profile, taken: Collection[str] = ()) -> list[disk_model.Disk]:
    """List the disks that Talos could go on. A USB disk is most often the boot medium, so it comes last of all."""
    usable = [disk for disk in node.disks if disk.usable and not 0 < disk.size < _SMALLEST_SYSTEM_DISK]
    preferred = [disk for disk in usable if not disk.on_usb] or usable
    return [disk for disk in preferred if disk.name not in taken]


def format_list(disks: Sequence[disk_model.Disk]) -> str:
    """List disks for a message, one on each line."""
    return "\n".join(f"  {disk}" for disk in disks) or "  no disk at all"


def expression(
    disk: disk_model.Disk, among: Sequence[disk_model.Disk], contract: contracts.Contract
) -> str | None:
    """Write the CEL that picks this disk alone, if anything lasting tells it from the others."""
    for field, value in _own_traits(disk, among):
        if field != "symlinks":
            return f"disk.{field} == {cel.quote(value)}"
        if contract.disk_links_in_selectors:
            return f"{cel.quote(value)} in disk.symlinks"
    return None


def install_target(disk: disk_model.Disk, among: Sequence[disk_model.Disk]) -> Install | None:
    """Name this disk alone for `machine.install`, if anything lasting tells it from the others."""
    for field, value in _own_traits(disk, among):
        if field == "symlinks":
            return Install(value, {})
        # A diskSelector reads `*` as a wildcard, and passes over disks that report no transport.
        if "*" not in value and disk.text("transport"):
            return Install("", {_SELECTOR_KEYS[field]: value})
    return None


def _own_traits(disk: disk_model.Disk, among: Sequence[disk_model.Disk]) -> Iterator[Trait]:
    """What no other disk shares, steadiest first."""
    others = [other for other in among if other.name != disk.name]
    traits = [Trait(field, disk.text(field)) for field in ("wwid", "serial")]
    traits += [Trait("symlinks", link) for link in _links(disk, "by-id") if _is_lasting(link, disk, others)]
    traits += [Trait("bus_path", disk.text("bus_path"))] if disk.has_own_bus else []
    traits += [Trait("symlinks", link) for link in _links(disk, "by-path")]
    for field, value in traits:
        shared = (
            value in other.symlinks if field == "symlinks" else value == other.text(field) for other in others
        )
        is_exact = field == "symlinks" or not _ODD_BYTE.search(value)
        if value.strip() and is_exact and not any(shared):
            yield Trait(field, value)


def _links(disk: disk_model.Disk, folder: str) -> list[str]:
    return [link for link in disk.symlinks if link.startswith(f"/dev/disk/{folder}/")]


def _is_lasting(link: str, disk: disk_model.Disk, others: Sequence[disk_model.Disk]) -> bool:
    """udev gives a name that twins both claim to just one of them, and to either at the next boot."""
    family = link.rpartition("/")[2].partition("-")[0]

    def of_family(owner: disk_model.Disk) -> int:
        return sum(each.startswith(f"/dev/disk/by-id/{family}-") for each in owner.symlinks)

    identity = ("model", "serial", "wwid")
    twins = (other for other in others if all(other.text(key) == disk.text(key) for key in identity))
    return not _CONTENT_LINK.match(link) and all(of_family(twin) >= of_family(disk) for twin in twins)
