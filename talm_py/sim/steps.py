"""The steps that sequences share: stopping, failing and booting, with the events of each.

A step that takes time is a generator, which yields the seconds that pass. As on a node, the API stops with the task
`stopAllServices`, so no client sees the wipe of a reset, or the restart that ends a sequence.
"""

from ..api import model
from . import faults, images, volumes
from . import machine as machines

_Machine = machines.Machine
_Steps = machines.Steps
_Fault = faults.Fault
UNATTENDED = "UnattendedInstallConfig"
INSTALLER_FAILED = 'task "upgrade" failed: exit code 1'
# The kernel's reboot commands.
_RESTART, _POWER_OFF = 0x01234567, 0x4321FEDC


def begin(machine: _Machine, stage: str) -> None:
    """Publish the start of the sequence, and enter its stage."""
    machine.cancel_revert()
    machine.phase = stage
    machine.events.sequence(machine.sequence, "start", machine.actor)
    machine.log(stage)


def run_tasks(machine: _Machine, *tasks: str) -> None:
    """Publish tasks that take no time."""
    for task in tasks:
        machine.events.task(task, "start", machine.actor)
        machine.events.task(task, "stop", machine.actor)


def stop_workloads(machine: _Machine) -> _Steps:
    """Stop the kubelet and etcd."""
    machine.started = False
    run_tasks(machine, "stopServicesForUpgrade")
    yield machine.downtime  # the API still answers, which fools a client that only polls


def stop_api(machine: _Machine) -> None:
    """Begin the task after which no event reaches a client."""
    machine.events.task("stopAllServices", "start", machine.actor)
    machine.events.closed = True


def stop_services(machine: _Machine) -> _Steps:
    """Stop the workloads, and then the API."""
    yield from stop_workloads(machine)
    stop_api(machine)


def fail(machine: _Machine, task: str, reason: str) -> _Steps:
    """End a sequence with a fatal error, after which a node reboots."""
    name, events = machine.sequence, machine.events
    run_tasks(machine, task)
    events.sequence(name, "stop", machine.actor)
    message = f"sequence failed: error running phase 4 in {name} sequence: task 1/1: failed, {reason}"
    events.error(name, model.Failure.FATAL, message, machine.actor)
    machine.log(f"the {name} failed, so the node reboots: {reason}")
    machine.phase, machine.started = "rebooting", False
    yield machine.pace
    events.closed = True
    yield from restart(machine)


def restart(machine: _Machine, *, returns: bool = True) -> _Steps:
    """Switch the machine off, and boot it again if it `returns`."""
    machine.events.publish("RestartEvent", machine.actor, cmd=_RESTART if returns else _POWER_OFF)
    machine.switch_off()
    if first_boot := machine.at_next_boot:
        machine.at_next_boot = None
        first_boot()
    if returns:
        yield machine.downtime
        if not machine.has(_Fault.NEVER_RETURNS):
            yield from boot(machine)


def boot(machine: _Machine) -> _Steps:
    """Boot a machine that is off."""
    if not machine.bootable:
        machine.log("the firmware refuses the image, which is not signed for Secure Boot")
        return
    machine.switch_on()
    yield from start_services(machine)


def start_services(machine: _Machine) -> _Steps:
    """Take a machine that is on to `running`, or to maintenance mode if it has no config."""
    if machine.configured:
        assert machine.active is not None
        machine.phase, machine.sequence, machine.actor = "booting", "boot", ""
        machine.events.sequence("boot", "start")
        if machine.active.config.find(UNATTENDED) and not machine.in_container:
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


def write_image(machine: _Machine, image: images.Installer) -> None:
    """Give a machine what an installer builds in: its platform, and a signature or none."""
    if image.platform and image.platform != machine.platform:
        machine.log(f"the installer turns the platform from {machine.platform} into {image.platform}")
        machine.platform = image.platform
    machine.bootable = image.signed or not machine.found.secure_boot
