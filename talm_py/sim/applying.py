"""The ApplyConfiguration call, mode by mode and release by release."""

from typing import Any

from .. import errors
from ..api import model
from ..talos import config as configs
from ..talos import literals
from . import admission, refusals
from . import machine as machines

_Mode = model.Mode
_Code = refusals.Code
_DEFAULT_TRY_SECONDS = 60.0
_OUTCOMES = {
    _Mode.REBOOT: "The config is stored, and the node reboots",
    _Mode.NO_REBOOT: "The config is in effect, without a reboot",
    _Mode.STAGED: "The config is stored for the next boot",
    _Mode.TRY: "The config is in effect on trial",
}


def mode_of(request: Any) -> model.Mode:
    """Return the mode that a request asks for."""
    if not 0 <= request.mode < len(model.WIRE_MODES):
        raise refusals.Refusal(_Code.INVALID_ARGUMENT, f"there is no apply mode {request.mode}")
    return model.WIRE_MODES[int(request.mode)]


def apply(machine: machines.Machine, request: Any) -> dict[str, Any]:
    """Take a config in the mode asked for, and return the node's reply."""
    mode = mode_of(request)
    if not machine.configured and not machine.release.one_api:
        return _in_maintenance_server(machine, request, mode)
    if machine.phase == "rebooting" and machine.release.refuses_apply_while_rebooting:
        raise refusals.Refusal(_Code.FAILED_PRECONDITION, "the node is rebooting")
    if mode is not _Mode.TRY:
        machine.cancel_revert()  # before any check, so a dry run or a bad config does it too
    loaded = _load(machine, request.data, _Code.INVALID_ARGUMENT)
    if machine.configured and not loaded.complete and machine.release.needs_legacy_document:
        raise refusals.Refusal(_Code.INVALID_ARGUMENT, "the config has no v1alpha1 document")
    if mode is _Mode.REBOOT and machine.configured and not machine.release.apply_can_reboot:
        raise refusals.Refusal(_Code.UNIMPLEMENTED, "this release has no reboot mode")
    warnings = _check(machine, loaded, installing=not machine.system_disk)
    mode, reason = _resolve(machine, loaded, mode)
    reply: dict[str, Any] = {"mode": model.WIRE_MODES.index(mode)}
    if request.dry_run:
        changes = admission.diff(machine.active.config if machine.active else None, loaded.config)
        details = (
            f"Dry run summary:\n{_OUTCOMES[mode]} (not done).\nConfig diff:\n\n{changes or 'No changes.'}"
        )
        return reply | {"mode_details": details}

    machine.received.append(request.data)
    machine.log(f"took a config in mode {mode.value}")
    if mode is _Mode.TRY:
        timeout = request.try_mode_timeout
        given = request.HasField("try_mode_timeout")
        seconds = timeout.seconds + timeout.nanos / 1e9 if given else _DEFAULT_TRY_SECONDS
        reason = f", and reverts in {literals.spell_duration(round(seconds * 1e9))}"
        machine.try_out(loaded, seconds)
    else:
        machine.store(loaded)
    if mode is _Mode.NO_REBOOT:
        machine.activate(loaded)
    elif mode is _Mode.REBOOT:
        machine.reboot()
    return reply | {"warnings": warnings, "mode_details": _OUTCOMES[mode] + reason}


def _in_maintenance_server(machine: machines.Machine, request: Any, mode: model.Mode) -> dict[str, Any]:
    """Up to v1.12. The modes that it takes all mean the same, so a try is permanent."""
    if mode in (_Mode.NO_REBOOT, _Mode.STAGED):
        raise refusals.Refusal(_Code.UNIMPLEMENTED, f"maintenance mode has no {mode.value} mode")
    loaded = _load(machine, request.data, _Code.UNKNOWN)
    warnings = _check(machine, loaded, installing=True)
    if request.dry_run:
        return {
            "warnings": warnings,
            "mode_details": "Dry run summary:\nThe node has no config to compare with.",
        }
    machine.received.append(request.data)
    machine.log("took a config in maintenance mode")
    machine.store(loaded)
    machine.activate(loaded)
    return {"warnings": warnings}


def _load(machine: machines.Machine, data: bytes, code: refusals.Code) -> admission.Loaded:
    try:
        return admission.load(data, machine.release)
    except errors.TalmError as error:
        # The loader words its errors for a project, whose release is a pin.
        raise refusals.Refusal(code, str(error).replace("this project pins", "this node runs")) from None


def _check(machine: machines.Machine, loaded: admission.Loaded, *, installing: bool) -> list[str]:
    try:
        return admission.check(loaded.config, machine.release, machine.found, installing=installing)
    except errors.TalmError as error:
        raise refusals.Refusal(_Code.INVALID_ARGUMENT, str(error)) from None


def _resolve(machine: machines.Machine, loaded: admission.Loaded, mode: model.Mode) -> tuple[model.Mode, str]:
    """The mode that is used, and why if that is a reboot."""
    if machine.active is None or not machine.configured:
        return _Mode.NO_REBOOT if mode in (_Mode.AUTO, _Mode.REBOOT) else mode, ""
    if mode in (_Mode.REBOOT, _Mode.STAGED):
        return mode, ""
    active = machine.active.config
    if not machine.release.apply_can_reboot or not admission.needs_reboot(active, loaded.config):
        return _Mode.NO_REBOOT if mode is _Mode.AUTO else mode, ""
    before, after = (config.having(config.all(configs.LEGACY)) for config in (active, loaded.config))
    reason = f"this change needs a reboot\ndiff:\n{admission.diff(before, after)}"
    if mode is _Mode.AUTO:
        return _Mode.REBOOT, f": {reason}"
    raise refusals.Refusal(_Code.INVALID_ARGUMENT, reason)
