"""Which disk Talos is installed on."""

from .. import errors
from ..talos import contract as contracts
from . import inventory


def install_disk(node: inventory.Inventory, notes: list[errors.Problem]) -> str:
    if node.system_disk:
        return node.system_disk
    if candidates := install_candidates(node):
        return candidates[0].path
    if node.version and not node.disks and not contracts.parse(node.version).reports_disks:
        hint = "set `machine.install.disk` in a patch"
        notes.append(errors.Problem(f"Talos {node.version} does not report its disks", hint=hint))
        return ""
    raise errors.TalmError(
        f"the node has no disk that Talos can be installed on; it reports:\n{listing(node)}",
        hint="attach a writable disk, and check that this Talos image has a driver for its controller",
    )


def install_candidates(node: inventory.Inventory) -> list[inventory.Disk]:
    """A USB disk is most often the boot medium, so it counts only when there is no other."""
    usable = [disk for disk in node.disks if disk.usable]
    return [disk for disk in usable if disk.text("transport") != "usb"] or usable


def listing(node: inventory.Inventory) -> str:
    return "\n".join(f"  {disk}" for disk in node.disks) or "  no disk at all"
