"""The calls that take a node down: Reboot, Upgrade and Reset. Each replies first, and its events tell the rest.

From v1.13 an upgrade can also be made in steps: pull, install, and a reboot.
"""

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


def pull(call: calls.Call) -> list[calls.Fields]:
    """Pull an installer into a namespace of containerd."""
    name = call.request.image_ref
    _require_lifecycle_service(call, "ImageService")
    if images.read(name, call.cluster.images.get(name, "")).release is None:
        raise refusals.Refusal(_Code.NOT_FOUND, f"error pulling image: {name}: not found")
    call.machine.pulled.add((call.request.containerd.namespace, name))
    return [{"name": name}]


def install_upgrade(call: calls.Call) -> list[calls.Fields]:
    """Run a pulled installer beside the workloads. It looks at no etcd, and leaves the reboot to the caller."""
    machine, name = call.machine, call.request.source.image_name
    _require_lifecycle_service(call, "LifecycleService")
    _refuse_container(call)
    if not machine.system_disk:
        raise refusals.Refusal(_Code.FAILED_PRECONDITION, "machine is not installed")
    if (call.request.containerd.namespace, name) not in machine.pulled:
        text = f'upgrade failed: installer image "{name}" not found in containerd store'
        raise refusals.Refusal(_Code.INTERNAL, text)
    done = sequences.install_for_next_boot(machine, images.read(name, call.cluster.images.get(name, "")))
    message = "installation complete" if done else "pre-flight checks failed"
    return [{"progress": {"message": message}}, {"progress": {"exit_code": 0 if done else 1}}]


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


def _require_lifecycle_service(call: calls.Call, service: str) -> None:
    if not call.machine.release.contract.has_lifecycle_service:
        raise refusals.Refusal(_Code.UNIMPLEMENTED, f"unknown service machine.{service}")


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
