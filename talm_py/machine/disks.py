"""A machine's disks, every place where a config picks one, and what it installs there."""

import contextlib
import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .. import errors
from ..talos import cel, literals, superseded
from ..talos import config as configs
from ..yamltree import nodes, writer
from . import facts

VOLUME_KINDS = ("VolumeConfig", "UserVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig")
# These take every disk and partition that their selector matches, unless it holds partitions.
GROUP_KINDS = ("RAIDArrayConfig", "LVMVolumeGroupConfig")
# The keys of `machine.install.diskSelector` that are globs, and the field of a Disk that each matches.
SELECTOR_GLOBS = {key: key for key in ("uuid", "wwid", "model", "serial", "modalias")} | {
    "busPath": "bus_path"
}
# The kernel hangs an NVMe drive that can do multipath here, be it in the machine or across a fabric.
_NVME_SUBSYSTEM = "/virtual/nvme-subsystem"
_NETWORK_DEVICE = re.compile(r"(rbd|nbd|drbd|rnbd|ublkb)\d+|scini[a-z]+|etherd\W.*")
_NETWORK_BUS = re.compile(r"/(rbd|tcm_loop_\d+|virtual/nvme-fabrics)(/|$)|/host\d+/session\d+/")
# What the targets of NVMe over fabrics call themselves. `Linux` is the kernel's own.
_FABRIC_MODEL = re.compile(
    r"Linux$|Mayastor|Longhorn|\w+ bdev Controller|NetApp|Pure Storage|Lightbits|TrueNAS|dellemc",
    re.IGNORECASE,
)
_UNATTENDED = "UnattendedInstallConfig"
_MATCH = ("provisioning", "diskSelector", "match")
_OF_VOLUMES = re.compile(r"\bvolume(_id)?\b")
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True, kw_only=True)
class Disk:
    """One Disk resource. Templates see it."""

    name: str
    spec: facts.Spec

    def text(self, key: str) -> str:
        """Return a field as text, or ""."""
        return str(self.spec.get(key) or "")

    @property
    def path(self) -> str:
        return self.text("dev_path") or f"/dev/{self.name}"

    @property
    def size(self) -> int:
        return int(self.spec.get("size") or 0)

    @property
    def symlinks(self) -> list[str]:
        return sorted(self.spec.get("symlinks") or ())

    @property
    def virtual(self) -> bool:
        """Whether the kernel made it, as it does loop, RAID and mapped devices."""
        return not self.has_own_bus and not self._in_nvme_subsystem

    @property
    def has_own_bus(self) -> bool:
        """Whether its bus path, if it has one, says where it is plugged in."""
        return not self.text("bus_path").startswith("/virtual")

    @property
    def remote(self) -> bool:
        """Whether it is a volume across the network, such as pods mount: Ceph, iSCSI or NVMe over fabrics."""
        if self._in_nvme_subsystem:
            # Talos does not report NVMe's transport. A drive has an EUI or none, where a target makes up a UUID.
            model = self.text("model")
            made_up = self.text("wwid").startswith("uuid.") and not model.startswith("QEMU")
            on_pci = any(link.startswith("/dev/disk/by-path/pci-") for link in self.symlinks)
            return not on_pci and (made_up or bool(_FABRIC_MODEL.match(model)))
        by_name, by_bus = _NETWORK_DEVICE.fullmatch(self.name), _NETWORK_BUS.search(self.text("bus_path"))
        return self.text("transport") == "iscsi" or bool(by_name or by_bus)

    @property
    def on_usb(self) -> bool:
        return self.text("transport") == "usb"

    @property
    def _in_nvme_subsystem(self) -> bool:
        return self.text("bus_path").startswith(_NVME_SUBSYSTEM)

    @property
    def usable(self) -> bool:
        """Whether it can be written to, and is not virtual."""
        return not (
            self.spec.get("readonly") or self.spec.get("cdrom") or self.virtual or self.spec.get("size") == 0
        )

    def is_at(self, path: str) -> bool:
        """Tell whether a device path or a symlink leads to this disk."""
        return path == self.path or path in self.symlinks

    def __str__(self) -> str:
        traits = [self.text(key) for key in ("pretty_size", "transport", "model")]
        traits += [f"{key} {self.text(key)}" for key in ("serial", "wwid") if self.text(key)]
        traits += [
            word for key, word in (("cdrom", "CD drive"), ("readonly", "read-only")) if self.spec.get(key)
        ]
        return writer.printable(f"{self.path}: {', '.join(filter(None, traits))}")


class Install(NamedTuple):
    """What a config installs, and where. At most one of `expression`, `selector` and `device` is set.

    `shadowed` is an install `disk` that Talos ignores, because a `diskSelector` stands beside it.
    """

    image: nodes.Scalar | None
    wipe: bool
    expression: nodes.Scalar | None = None
    selector: nodes.Map | None = None
    device: nodes.Scalar | None = None
    shadowed: nodes.Scalar | None = None

    @property
    def choice(self) -> nodes.Node | None:
        """The field that names the disk."""
        return self.expression or self.selector or self.device


class Selector(NamedTuple):
    """`owner` is a field such as `machine.install.disk`, or a document such as `UserVolumeConfig/data`.

    `matches` are in Talos's order: an install takes the first, and a volume the first with room.
    An array or a volume group `takes_all`.
    """

    owner: str
    document: configs.Identity
    text: str
    where: errors.Location
    matches: tuple[Disk, ...]
    installs: bool = False
    takes_all: bool = False

    @property
    def first_writable(self) -> Disk | None:
        return next((disk for disk in self.matches if not disk.spec.get("readonly")), None)


def read(found: facts.Facts) -> list[Disk]:
    """Return every disk of the facts, in name order."""
    return [Disk(name=name, spec=spec) for name, spec in found.specs(facts.DISKS).items()]


def read_install(config: configs.Config) -> Install:
    """Read a config's install settings, from UnattendedInstallConfig or else from `machine.install`."""
    image = _text(superseded.find_setting(config, "machine.install.image"))
    if document := config.find(_UNATTENDED):
        wipe = document.body.get("provisioning", "wipe") is not False
        return Install(image, wipe, expression=_text(document.body.find(*_MATCH)))
    selector, device, wipe_flag = (
        config.legacy.find("machine", "install", key) for key in ("diskSelector", "disk", "wipe")
    )
    install = Install(image, bool(wipe_flag and wipe_flag.data()))
    if isinstance(selector, nodes.Map):
        return install._replace(selector=selector, shadowed=_text(device))
    return install._replace(device=_text(device))


def match_install(install: Install, disks: Sequence[Disk]) -> Selector | None:
    """Match the install's choice of disk, if it makes one."""
    if install.expression:
        # Talos evaluates an install's selector with `system_disk` false for every disk.
        found = _by_expression(_UNATTENDED, (_UNATTENDED, ""), install.expression, disks, "")
    elif (selector := install.selector) is not None:
        found = Selector(
            owner="machine.install.diskSelector",
            document=(configs.LEGACY, ""),
            text=", ".join(f"{key}: {selector.text(key)}" for key in selector.entries) or "{}",
            where=next(reversed(selector.entries.values()), selector).where,
            matches=tuple(disk for disk in disks if _fits(selector, disk)),
        )
    elif install.device:
        found = _by_path("machine.install.disk", install.device, disks)
    else:
        return None
    return found._replace(installs=True)


def match_selectors(
    config: configs.Config, install: Install, disks: Sequence[Disk], installed_on: str
) -> list[Selector]:
    """Match every place where a config picks a disk, the install first.

    `system_disk` is true for the disk at the path `installed_on`, else for the one the config installs to.
    """
    found = list(filter(None, [match_install(install, disks)]))
    system = installed_on or next((each.matches[0].path for each in found if each.matches), "")
    for index, entry in enumerate(config.legacy.maps("machine", "disks")):
        if device := _text(entry.find("device")):
            found.append(_by_path(f"machine.disks[{index}].device", device, disks))
    for volume in config.all(*VOLUME_KINDS):
        if expression := _text(volume.body.find(*_MATCH)):
            found.append(_by_expression(str(volume), volume.identity, expression, disks, system))
    for group in config.all(*GROUP_KINDS):
        if expression := _text(group.body.find("provisioning", "volumeSelector", "match")):
            found += _match_group(group, expression, [each for each in disks if each.path != installed_on])
    return found


def _match_group(group: configs.Document, expression: nodes.Scalar, disks: Sequence[Disk]) -> list[Selector]:
    """The facts do not say what is on a disk, so each counts as blank. A selector for partitions then picks none."""
    with _placed_at(expression):
        matches = tuple(disk for disk in disks if cel.blank_disk_matches(expression.text, disk.spec))
    if not matches and _OF_VOLUMES.search(expression.text):
        return []
    return [Selector(str(group), group.identity, expression.text, expression.where, matches, takes_all=True)]


def expression_matches(expression: nodes.Scalar, disk: Disk, system: str) -> bool:
    """Evaluate a CEL selector on one disk. `system` is the path of the system disk."""
    with _placed_at(expression):
        return cel.disk_matches(expression.text, disk.spec, system_disk=disk.path == system)


@contextlib.contextmanager
def _placed_at(expression: nodes.Scalar) -> Iterator[None]:
    try:
        yield
    except errors.TalmError as error:
        problem = error.problems[0]
        raise errors.TalmError(problem.message, where=expression.where, hint=problem.hint) from None


def _text(node: nodes.Node | None) -> nodes.Scalar | None:
    return node if isinstance(node, nodes.Scalar) and node.value else None


def _by_path(owner: str, path: nodes.Scalar, disks: Sequence[Disk]) -> Selector:
    matches = tuple(disk for disk in disks if disk.is_at(path.text))
    return Selector(owner, (configs.LEGACY, ""), path.text, path.where, matches)


def _by_expression(
    owner: str, document: configs.Identity, expression: nodes.Scalar, disks: Sequence[Disk], system: str
) -> Selector:
    matches = tuple(disk for disk in disks if expression_matches(expression, disk, system))
    return Selector(owner, document, expression.text, expression.where, matches)


def _fits(selector: nodes.Map, disk: Disk) -> bool:
    """Whether a `machine.install.diskSelector` takes a disk."""
    transport, rotational = disk.text("transport"), bool(disk.spec.get("rotational"))
    tests = [bool(transport), not disk.spec.get("readonly"), not disk.spec.get("cdrom")]
    tests += [
        cel.glob(selector.text(key), disk.text(field))
        for key, field in SELECTOR_GLOBS.items()
        if selector.text(key)
    ]
    if kind := selector.text("type"):
        kinds = {
            "nvme": transport == "nvme",
            "sd": transport == "mmc",
            "hdd": rotational,
            "ssd": not rotational,
        }
        tests.append(kinds.get(kind, False))
    if size := selector.text("size").strip():
        amount = size.lstrip("<>=")
        compare = _COMPARISONS.get(size.removesuffix(amount), operator.eq)
        tests.append(compare(disk.size, literals.byte_size(amount.strip())))
    return all(tests)
