"""The impact class of every kind, and the v1alpha1 fields that a running node accepts."""

import csv
import enum
import functools
from typing import NamedTuple

from .. import schema

# Up to v1.13 a node compares v1alpha1 alone, and reboots for anything outside these.
ACCEPTED = [
    tuple(path.split("."))
    for path in [
        "debug",
        "cluster",
        "machine.ca",
        "machine.acceptedCAs",
        "machine.certSANs",
        "machine.time",
        "machine.install",
        "machine.network",
        "machine.sysfs",
        "machine.sysctls",
        "machine.logging",
        "machine.controlPlane",
        "machine.kubelet",
        "machine.kernel",
        "machine.registries",
        "machine.pods",
        "machine.seccompProfiles",
        "machine.nodeAnnotations",
        "machine.nodeLabels",
        "machine.nodeTaints",
        "machine.features.kubernetesTalosAPIAccess",
        "machine.features.kubePrism",
        "machine.features.hostDNS",
        "machine.features.imageCache",
        "machine.features.nodeAddressSortAlgorithm",
    ]
]


class Class(enum.Enum):
    """How a running node takes a change to a kind. The values are those of `tables/impact.tsv`."""

    LIVE = "live"  # at once
    NETWORK = "network"  # at once, and it could cut the node off
    REBOOT = "reboot"
    INSTALL = "install"
    MODULE = "module"  # loaded at once, and never unloaded
    MANIFEST = "manifest"  # missing Kubernetes objects are created, and none is updated
    ADD_ON = "add-on"  # a manifest that Talos writes itself
    VOLUME = "volume"  # most fields are read when the volume is made
    STORAGE = "storage"  # LVM and RAID, which Talos makes and grows, and never shrinks or removes
    BY_FIELD = "by-field"  # v1alpha1


class Row(NamedTuple):
    """A kind's class. `reason` is shown beside a change of the classes `reboot` and `install`."""

    impact_class: Class
    reason: str


@functools.cache
def classes() -> dict[str, Row]:
    """Read the class of each kind."""
    lines = (schema.TABLES / "impact.tsv").read_text(encoding="utf-8").splitlines()
    rows = csv.DictReader(lines, delimiter="\t")
    return {row["kind"]: Row(Class(row["class"]), row["reason"].removeprefix("-")) for row in rows}


def class_of(kind: str) -> Class | None:
    """Return a kind's class, or None for a kind that no table has."""
    return classes()[kind].impact_class if kind in classes() else None
