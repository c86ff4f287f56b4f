"""What a machine does over time: install, boot, reboot, upgrade and reset, with the events of each.

Each is a generator, which yields the seconds that pass before its next step. As on a node, the API stops with the
task `stopAllServices`, so no client sees the wipe of a reset, or the restart that ends a sequence.
"""

from collections.abc import Collection

from .. import errors
from ..api import model
from ..machine import facts
from . import admission, faults, images, volumes
from . import cluster as clusters
from . import machine as machines

_Machine = machines.Machine
_Steps = machines.Steps
_Fault = faults.Fault
_UNATTENDED = "UnattendedInstallConfig"
# The kernel's reboot commands.
_RESTART, _POWER_OFF = 0x01234567, 0x4321FEDC
_INSTALLER_FAILED = 'task "upgrade" failed: exit code 1'


def leave_maintenance(machine: _Machine) -> None:
    """Take a machine from its first config to a running node. With no `install_time` that is done at once."""
    machine.run(_first_boot(machine), "install", at_once=not machine.install_time)


def power_on(machine: _Machine) -> None:
    """Boot a machine that is off."""
    if machine.phase == machines.OFF and not machine.sequence:
        machine.run(_boot(machine), "boot")


def reboot(machine: _Machine, actor: str = "", *, force: bool = False) -> None:
    """Begin a reboot. One with no `actor` is an apply's, which takes over whatever runs."""
    if machine.claim("reboot", take_over=not actor):
        machine.run(_reboot(machine, force), "reboot", actor)


def upgrade(machine: _Machine, actor: str, image: images.Installer, *, staged: bool) -> None:
    """Begin an upgrade, which rolls back if the new release cannot boot."""
    name = "stageUpgrade" if staged else "upgrade"
    if machine.claim(name):
        machine.run((_staged_upgrade if staged else _upgrade)(machine, image), name, actor)


def reset(
    cluster: clusters.Cluster,
    machine: _Machine,
    actor: str,
    *,
    graceful: bool,
    labels: Collection[str],
    disk: bool,
    returns: bool,
) -> None:
    """Begin a reset that wipes the partitions with these `labels`, or the whole `disk`."""

    def steps() -> _Steps:
        _begin(machine, "resetting")
        if not machine.in_container:
            _do(machine, *(("cordonAndDrainNode", "removeAllPods") if graceful else ("stopAllPods",)))
            if graceful:
                yield machine.pace
            if graceful and machine.is_controlplane and (refusal := _leave_etcd(cluster, machine)):
                yield from _fail(machine, "leaveEtcd", f"failed to leave cluster: {refusal}")
                return
        if machine.has(_Fault.SEQUENCE_FAILS):
            yield from _fail(machine, "stopDBus", "an injected fault")
            return
        yield from _stop_services(machine)
        if machine.has(_Fault.WIPE_FAILS):
            machine.log("the wipe failed")
            yield from _restart(machine)
            return
        if not machine.in_container:
            _wipe(cluster, machine, machine.partitions if disk else labels)
            machine.system_disk = "" if disk else machine.system_disk
        yield from _restart(machine, returns=returns and not machine.in_container)

    if machine.claim("reset"):
        machine.run(steps(), "reset", actor)


# The steps that sequences share.


def _begin(machine: _Machine, stage: str) -> None:
    machine.cancel_revert()
    machine.phase = stage
    machine.events.sequence(machine.sequence, "start", machine.actor)
    machine.log(stage)


def _do(machine: _Machine, *tasks: str) -> None:
    for task in tasks:
        machine.events.task(task, "start", machine.actor)
        machine.events.task(task, "stop", machine.actor)


def _stop_workloads(machine: _Machine) -> _Steps:
    machine.started = False
    _do(machine, "stopServicesForUpgrade")
    yield machine.pace  # the API still answers, which fools a client that only polls


def _stop_api(machine: _Machine) -> None:
    machine.events.task("stopAllServices", "start", machine.actor)
    machine.events.closed = True


def _stop_services(machine: _Machine) -> _Steps:
    yield from _stop_workloads(machine)
    _stop_api(machine)


def _fail(machine: _Machine, task: str, reason: str) -> _Steps:
    """End a sequence with a fatal error, after which a node reboots."""
    name, events = machine.sequence, machine.events
    _do(machine, task)
    events.sequence(name, "stop", machine.actor)
    message = f"sequence failed: error running phase 4 in {name} sequence: task 1/1: failed, {reason}"
    events.error(name, model.Failure.FATAL, message, machine.actor)
    machine.log(f"the {name} failed, so the node reboots: {reason}")
    machine.phase, machine.started = "rebooting", False
    yield machine.pace
    events.closed = True
    yield from _restart(machine)


def _restart(machine: _Machine, *, returns: bool = True) -> _Steps:
    machine.events.publish("RestartEvent", machine.actor, cmd=_RESTART if returns else _POWER_OFF)
    machine.switch_off()
    if returns:
        yield machine.downtime
        if not machine.has(_Fault.NEVER_RETURNS):
            yield from _boot(machine)


def _boot(machine: _Machine) -> _Steps:
    if not machine.bootable:
        machine.log("the firmware refuses the image, which is not signed for Secure Boot")
        return
    machine.switch_on()
    yield from _start_services(machine)


def _start_services(machine: _Machine) -> _Steps:
    if machine.configured:
        assert machine.active is not None
        machine.phase, machine.sequence, machine.actor = "booting", "boot", ""
        machine.events.sequence("boot", "start")
        if machine.active.config.find(_UNATTENDED) and not machine.in_container:
            machine.unattended = {"phase": "installed"}
        if machine.system_disk:  # what exists stays as it is
            kept = machine.partitions if "EPHEMERAL" in machine.partitions else ()
            machine.partitions = kept or tuple(
                dict.fromkeys([*volumes.lay_out(machine.active.config), *machine.partitions])
            )
        yield machine.pace
    machine.phase, machine.started = ("running", True) if machine.configured else ("maintenance", False)
    machine.log(
        f"{machine.release.tag} is up " + ("with its config" if machine.configured else "in maintenance mode")
    )


def _write_image(machine: _Machine, image: images.Installer) -> None:
    """Give a machine what an installer builds in: its platform, and a signature or none."""
    if image.platform and image.platform != machine.platform:
        machine.log(f"the installer turns the platform from {machine.platform} into {image.platform}")
        machine.platform = image.platform
    machine.bootable = image.signed or not machine.found.secure_boot


# Install.


def _first_boot(machine: _Machine) -> _Steps:
    assert machine.active is not None
    machine.refresh_network()
    if machine.in_container or machine.system_disk:
        yield from _start_services(machine)  # a container or a disk image has nothing to install
    elif machine.stored is not machine.active:
        machine.phase, machine.started = "running", True  # on trial, with nothing to boot from
    elif machine.active.config.find(_UNATTENDED):
        yield from _install_unattended(machine)
    else:
        yield from _install(machine)


def _install(machine: _Machine) -> _Steps:
    machine.phase, machine.api_runs = "installing", machine.release.one_api
    machine.events.sequence("install", "start")
    machine.events.task("install", "start")
    machine.log("installing")
    yield machine.install_time
    if reason := _run_installer(machine):
        machine.log(f"the install failed, as {reason}: back in maintenance mode")
        machine.stored = None
    _stop_api(machine)
    yield from _restart(machine)


def _install_unattended(machine: _Machine) -> _Steps:
    """From v1.14 a controller installs while the boot waits, and it stays there if that fails."""
    assert machine.active is not None
    machine.phase, machine.unattended = "booting", {"phase": "installing"}
    machine.log("installing")
    yield machine.install_time
    if reason := _run_installer(machine):
        machine.log(f"the install failed, as {reason}")
        machine.unattended = (
            {"phase": "failed", "error": _INSTALLER_FAILED}
            if machine.has(_Fault.SEQUENCE_FAILS)
            else {"phase": "pending", "error": "no disk matched the selector"}
        )
        return
    settings = machine.active.config.body(_UNATTENDED)
    if settings.data().get("reboot", bool(settings.text("installer", "image"))):
        machine.unattended = {"phase": "waiting-for-reboot"}
        yield from _stop_services(machine)
        yield from _restart(machine)
    else:
        yield from _start_services(machine)


def _run_installer(machine: _Machine) -> str:
    """Install on the disk that the config names, and return why that failed."""
    assert machine.resolved is not None
    try:
        disk = machine.resolved.install_disk
    except errors.TalmError as error:
        return str(error)
    if disk is None:
        return "the config names no disk of this machine"
    if machine.has(_Fault.SEQUENCE_FAILS):
        return "the installer ended with an error"
    machine.system_disk = disk.name
    if image := machine.resolved.install.image:
        _write_image(machine, images.read(image.text))
    machine.log(f"installed on /dev/{machine.system_disk}")
    return ""


# Reboot and upgrade.


def _reboot(machine: _Machine, force: bool) -> _Steps:
    _begin(machine, "rebooting")
    if machine.has(_Fault.SEQUENCE_FAILS):
        yield from _fail(machine, "stopAllPods", "an injected fault")
        return
    if force:
        yield 0
    else:
        _do(machine, "stopAllPods")
        yield from _stop_services(machine)
    yield from _restart(machine)


def _upgrade(machine: _Machine, image: images.Installer) -> _Steps:
    _begin(machine, "upgrading")
    _do(machine, "cordonAndDrainNode", "stopAllPods")
    yield from _stop_workloads(machine)
    if not _replace_release(machine, image):
        yield from _fail(machine, "upgrade", _INSTALLER_FAILED)
        return
    _do(machine, "upgrade")
    _stop_api(machine)
    yield from _restart(machine)


def _staged_upgrade(machine: _Machine, image: images.Installer) -> _Steps:
    """Reboot into the old release, which installs the new one and reboots again."""
    _begin(machine, "upgrading")
    _do(machine, "stopAllPods")
    yield from _stop_services(machine)
    machine.switch_off()
    yield machine.downtime
    machine.switch_on()
    machine.phase, machine.api_runs = "installing", machine.release.one_api
    yield machine.pace
    _replace_release(machine, image)
    _stop_api(machine)
    yield from _restart(machine)


def _replace_release(machine: _Machine, image: images.Installer) -> bool:
    """Run an upgrade's installer, and return whether it ended well. The release may yet fail to boot."""
    assert image.release is not None
    if machine.has(_Fault.SEQUENCE_FAILS) or not image.release.can_follow(machine.release):
        machine.log(f"the installer of {image.release.tag} did not replace {machine.release.tag}")
        return False
    try:
        loads = machine.stored is None or admission.load(machine.stored.data, image.release).complete
    except errors.TalmError:
        loads = False
    if machine.has(_Fault.ROLLBACK) or not loads:
        machine.log(f"{image.release.tag} did not boot: rolled back to {machine.release.tag}")
    else:
        machine.release, machine.schematic = image.release, image.schematic
        _write_image(machine, image._replace(platform="") if _keeps_command_line(machine) else image)
    return True


def _keeps_command_line(machine: _Machine) -> bool:
    """Tell whether the facts show GRUB, and the config does not make it take the image's kernel command line."""
    assert machine.active is not None
    config, found = machine.active.config, machine.found
    has_grub = found.secure_boot is False and not found.spec(facts.SECURITY).get("bootedWithUKI")
    return has_grub and not (
        config.find(_UNATTENDED) or config.legacy.get("machine", "install", "grubUseUKICmdline")
    )


# Reset.


def _leave_etcd(cluster: clusters.Cluster, machine: _Machine) -> str:
    """Take a machine out of etcd, through any member that serves, and return etcd's refusal."""
    if etcd := cluster.etcd_of(machine):
        if not etcd.has_quorum:
            return "etcdserver: no leader"
        if len(etcd.members) == 1:
            return "etcdserver: re-configuration failed due to not enough started members"
        cluster.forget(machine, leave=True)
        machine.started = False
    _do(machine, "leaveEtcd")
    return ""


def _wipe(cluster: clusters.Cluster, machine: _Machine, labels: Collection[str]) -> None:
    if volumes.holder_of_etcd(machine) in labels and (etcd := cluster.etcd_of(machine)):
        cluster.forget(machine, leave=len(etcd.members) == 1)
    if "STATE" in labels:
        machine.stored = None
    machine.partitions = tuple(name for name in machine.partitions if name not in labels)
    machine.log(f"wiped {', '.join(sorted(labels)) or 'no system volume'}")
