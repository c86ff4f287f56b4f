"""The calls that take a node down: Reboot, Upgrade and Reset. Each replies first, and its events tell the rest."""

import uuid

from ..machine import facts
from . import calls, etcd, images, refusals, sequences, volumes

_Code = refusals.Code
_FORCED_REBOOT = 2
_SYSTEM_DISK_ONLY, _USER_DISKS_ONLY = 1, 2


def reboot(call: calls.Call) -> calls.Fields:
    """Begin a reboot."""
    _refuse_container(call)
    actor = str(uuid.uuid4())
    sequences.reboot(call.machine, actor, force=call.request.mode == _FORCED_REBOOT)
    return {"actor_id": actor}


def upgrade(call: calls.Call) -> calls.Fields:
    """Pull the installer, check etcd, and begin an upgrade."""
    machine, request = call.machine, call.request
    _refuse_container(call)
    if not machine.system_disk:
        raise refusals.Refusal(_Code.FAILED_PRECONDITION, "Talos is not installed")
    image = images.read(request.image, call.cluster.images.get(request.image, ""))
    if image.release is None:
        text = f'error validating installer image "{request.image}": failed to pull image: not found'
        raise refusals.Refusal(_Code.UNKNOWN, text)
    forced = request.force or (request.preserve and machine.release.preserve_skips_etcd_check)
    if machine.is_controlplane and not forced:
        etcd.check_for_upgrade(call)
    actor = str(uuid.uuid4())
    sequences.upgrade(machine, actor, image, staged=request.stage)
    return {"ack": "Upgrade request received", "actor_id": actor}


def reset(call: calls.Call) -> calls.Fields:
    """Check what is to be wiped, and begin a reset."""
    request = call.request
    labels = {item.label for item in request.system_partitions_to_wipe if item.wipe}
    if request.mode == _SYSTEM_DISK_ONLY and request.user_disks_to_wipe:
        raise _refuse_input("SYSTEM_DISK", "UserDisksToWipe")
    if request.mode == _USER_DISKS_ONLY and labels:
        raise _refuse_input("USER_DISKS", "SystemPartitionsToWipe")
    for device in request.user_disks_to_wipe:
        _check_user_disk(call, device)
    volumes.check_labels(call.machine, labels)
    actor = str(uuid.uuid4())
    sequences.reset(
        call.cluster,
        call.machine,
        actor,
        graceful=request.graceful,
        labels=labels,
        disk=not labels and request.mode != _USER_DISKS_ONLY,
        returns=request.reboot,
    )
    return {"actor_id": actor}


def _refuse_container(call: calls.Call) -> None:
    if call.machine.in_container:
        raise refusals.Refusal(_Code.FAILED_PRECONDITION, "method is not supported in container mode")


def _refuse_input(mode: str, field: str) -> refusals.Refusal:
    text = f"reset failed: invalid input, wipe mode {mode} doesn't support {field} parameter"
    return refusals.Refusal(_Code.UNKNOWN, text)


def _check_user_disk(call: calls.Call, device: str) -> None:
    name = device.removeprefix("/dev/")
    disk = call.machine.found.specs(facts.DISKS).get(name)
    if disk is None or name == device:
        reason = "wasn't found"
    elif disk.get("readonly"):
        reason = "is readonly"
    elif name == call.machine.system_disk:
        reason = "is the system disk"
    else:
        return
    raise refusals.Refusal(_Code.UNKNOWN, f"reset user disk failed: device {device} {reason}")
