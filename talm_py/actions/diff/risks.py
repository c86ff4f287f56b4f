"""What a reviewer should look at first."""

import enum

from ... import errors
from ...compose import node
from ...gates import identity, offline, versions
from ...talos import impact
from ...talos import schema as schemas
from ...talos.impact import tables
from . import comparison

_DISK_FIELDS = (
    ("machine", "disks"),
    ("machine", "systemDiskEncryption"),
    ("machine", "install", "disk"),
    ("machine", "install", "diskSelector"),
    ("machine", "install", "wipe"),
)


class Risk(enum.Enum):
    """Why a change deserves a second look, the gravest first."""

    REBOOT = enum.auto()
    NETWORK = enum.auto()
    DISKS = enum.auto()
    PRUNING = enum.auto()
    NEWER_TALOS = enum.auto()
    NO_EFFECT = enum.auto()


def classify(finding: comparison.Finding) -> list[Risk]:
    """List the risks of one change."""
    change, effect = finding.change, finding.assessment.impact
    if change.kind == schemas.LEGACY:
        touches_disks = any(change.keys[: len(path)] == path[: len(change.keys)] for path in _DISK_FIELDS)
    elif change.kind == "UnattendedInstallConfig":
        touches_disks = change.keys[:1] in ((), ("provisioning",))
    else:
        touches_disks = tables.class_of(change.kind) in (tables.Class.VOLUME, tables.Class.STORAGE)
    found = {
        Risk.REBOOT: effect is impact.Impact.REBOOT,
        Risk.NETWORK: impact.touches_network(change),
        Risk.DISKS: touches_disks,
        Risk.PRUNING: effect is impact.Impact.UPGRADE_K8S,
        Risk.NEWER_TALOS: effect is impact.Impact.NEWER_TALOS,
        Risk.NO_EFFECT: effect is impact.Impact.NO_EFFECT,
    }
    return [risk for risk, holds in found.items() if holds]


def find_objections(composed: node.Composed, old: node.Composed | None) -> list[errors.Problem]:
    """List what `apply` would refuse or ask about, if the node still is as recorded, and runs the `old` config."""
    try:
        node.check_stack(composed.render, composed.stack, [], node.CheckLevel.SENDING)
    except errors.TalmError as error:
        return list(error.problems)
    found = offline.find_errors(composed) + offline.find_warnings(composed)
    if old:
        configs = old.config, composed.config
        found += identity.check_role(*configs) + identity.check_secrets(*configs)
        found += versions.check_kubernetes_step(*configs, composed.machine.release)
    return found
