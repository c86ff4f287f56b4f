"""The way from a machine's first config to a running node."""

from .. import errors
from . import faults, images, steps
from . import machine as machines

_Machine = machines.Machine
_Steps = machines.Steps
_Fault = faults.Fault


def leave_maintenance(machine: _Machine) -> None:
    """Take a machine from its first config to a running node. With no `install_time` that is done at once."""
    machine.run(_first_boot(machine), "install", at_once=not machine.install_time)


def _first_boot(machine: _Machine) -> _Steps:
    assert machine.active is not None
    machine.refresh_network()
    if machine.in_container or machine.system_disk:
        yield from steps.start_services(machine)  # a container or a disk image has nothing to install
    elif machine.stored is not machine.active:
        machine.phase, machine.started = "running", True  # on trial, with nothing to boot from
    elif machine.active.config.find(steps.UNATTENDED):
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
    steps.stop_api(machine)
    yield from steps.restart(machine)


def _install_unattended(machine: _Machine) -> _Steps:
    """From v1.14 a controller installs while the boot waits, and it stays there if that fails."""
    assert machine.active is not None
    machine.phase, machine.unattended = "booting", {"phase": "installing"}
    machine.log("installing")
    yield machine.install_time
    if reason := _run_installer(machine):
        machine.log(f"the install failed, as {reason}")
        machine.unattended = (
            {"phase": "failed", "error": steps.INSTALLER_FAILED}
            if machine.has(_Fault.SEQUENCE_FAILS)
            else {"phase": "pending", "error": "no disk matched the selector"}
        )
        return
    settings = machine.active.config.body(steps.UNATTENDED)
    if settings.data().get("reboot", bool(settings.text("installer", "image"))):
        machine.unattended = {"phase": "waiting-for-reboot"}
        yield from steps.stop_services(machine)
        yield from steps.restart(machine)
    else:
        yield from steps.start_services(machine)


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
        steps.write_image(machine, images.read(image.text))
    machine.log(f"installed on /dev/{machine.system_disk}")
    return ""
