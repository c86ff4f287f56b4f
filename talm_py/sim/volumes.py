"""The system volumes of an installed machine, and which of them a reset wipes."""

from collections.abc import Collection
from typing import Any

from ..talos import config as configs
from . import machine as machines
from . import refusals

_PARTITIONS = ("META", "STATE", "EPHEMERAL")
# Folders of EPHEMERAL, unless a config from v1.14 gives them a partition.
_FOLDERS = ("ETCD", "CRI", "KUBELET", "LOG")


def lay_out(config: configs.Config) -> tuple[str, ...]:
    """Return the partitions that a machine gets under a config."""
    return (
        *_PARTITIONS,
        *(name for name in _FOLDERS if config.body("VolumeConfig", name).get("provisioning")),
    )


def describe(machine: machines.Machine) -> dict[str, dict[str, Any]]:
    """Return the VolumeStatus of each system volume."""
    if not machine.partitions:
        return {}
    disk = f"/dev/{machine.system_disk}"
    prefix = disk + "p" * disk[-1].isdigit()
    found: dict[str, dict[str, Any]] = {name: {"phase": "ready", "type": "directory"} for name in _FOLDERS}
    for number, name in enumerate(machine.partitions, 2):
        place = {"location": f"{prefix}{number}", "parentLocation": disk}
        found[name] = {"phase": "ready", "type": "partition", **place}
    return found


def check_labels(machine: machines.Machine, labels: Collection[str]) -> None:
    """Refuse a label that names no volume, or a folder that a reset of these labels would not reach."""
    for label in sorted(set(labels) - set(machine.partitions)):
        if label not in describe(machine):
            missing = f"resource VolumeStatuses.block.talos.dev(runtime/{label}@undefined) doesn't exist"
            text = f'failed to get volume status with label "{label}": {missing}'
        elif not machine.release.has_system_partitions:
            text = f'failed to reset: volume "{label}" is not located'
        elif "EPHEMERAL" not in labels:
            text = (
                f'failed to reset: volume "{label}" resides on volume "EPHEMERAL", '
                f'and therefore "{label}" cannot be wiped without wiping "EPHEMERAL"'
            )
        else:
            continue
        raise refusals.Refusal(refusals.Code.UNKNOWN, text)


def holder_of_etcd(machine: machines.Machine) -> str:
    """Return the label of the partition that holds etcd's data."""
    return "ETCD" if "ETCD" in machine.partitions else "EPHEMERAL"
