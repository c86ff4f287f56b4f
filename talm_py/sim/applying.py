"""The ApplyConfiguration call, mode by mode and release by release."""

from typing import Any

from .. import errors
from ..api import model
from ..talos import config as configs
from ..talos import literals
from . import admission, install, refusals, sequences
from . import machine as machines

_Mode = model.Mode
_Code = refusals.Code
_DEFAULT_TRY_SECONDS = 60.0
_OUTCOMES = {
    _Mode.REBOOT: "Applied configuration with a reboot",
    _Mode.NO_REBOOT: "Applied configuration without a reboot",
    _Mode.STAGED: "Staged configuration to be applied after the next reboot",
    _Mode.TRY: "Applied configuration without a reboot",
}
_REBOOTING = (
    "configuration was already applied and node is rebooting, "
    "cannot apply more configuration changes until next reboot"
)
_NO_LEGACY = (
    "the applied machine configuration doesn't contain v1alpha1 config, "
    "did you mean to patch the machine config instead?"
)
_NO_REBOOT_MODE = "the REBOOT mode is not supported, please use AUTO or NO_REBOOT modes instead"


def mode_of(request: Any) -> model.Mode:
    """Return the mode that a request asks for."""
    if not 0 <= request.mode < len(model.WIRE_MODES):
        text = f"incorrect mode '{request.mode}' specified for the apply config call"
        raise refusals.Refusal(_Code.INVALID_ARGUMENT, text)
    return model.WIRE_MODES[int(request.mode)]


def apply(machine: machines.Machine, request: Any) -> dict[str, Any]:
    """Take a config in the mode asked for, and return the node's reply."""
    mode = mode_of(request)
    if not machine.configured and not machine.release.one_api:
        return _in_maintenance_server(machine, request, mode)
    if machine.phase == "rebooting" and machine.release.refuses_apply_while_rebooting:
        raise refusals.Refusal(_Code.FAILED_PRECONDITION, _REBOOTING)
    if mode is not _Mode.TRY:
        machine.cancel_revert()  # before any check, so a dry run or a bad config does it too
    loaded = _load(machine, request.data, _Code.INVALID_ARGUMENT)
    if machine.configured and not loaded.complete and machine.release.needs_legacy_document:
        raise refusals.Refusal(_Code.INVALID_ARGUMENT, _NO_LEGACY)
    if mode is _Mode.REBOOT and machine.configured and not machine.release.apply_can_reboot:
        raise refusals.Refusal(_Code.UNIMPLEMENTED, _NO_REBOOT_MODE)
    warnings = _check(machine, loaded)
    mode, reason = _resolve(machine, loaded, mode)
    reply: dict[str, Any] = {"mode": model.WIRE_MODES.index(mode)}
    if request.dry_run:
        changes = admission.diff(machine.active.config if machine.active else None, loaded.config)
        details = f"Dry run summary:\n{_OUTCOMES[mode]} (skipped in dry-run).\n"
        details += f"Config diff:\n\n{changes or 'No changes.'}"
        return reply | {"mode_details": details}

    machine.received.append(request.data)
    machine.log(f"took a config in mode {mode.value}")
    was_configured = machine.configured
    if mode is _Mode.TRY:
        timeout = request.try_mode_timeout
        given = request.HasField("try_mode_timeout")
        seconds = timeout.seconds + timeout.nanos / 1e9 if given else _DEFAULT_TRY_SECONDS
        reason = "\nThe config is applied in 'try' mode and will be automatically reverted back in "
        reason += literals.spell_duration(round(seconds * 1e9))
        machine.try_out(loaded, seconds)
    else:
        machine.store(loaded)
    if mode is _Mode.NO_REBOOT:
        machine.activate(loaded)
    elif mode is _Mode.REBOOT:
        sequences.reboot(machine)
    if machine.configured and not was_configured:
        install.leave_maintenance(machine)
    return reply | {"warnings": warnings, "mode_details": _OUTCOMES[mode] + reason}


def _in_maintenance_server(machine: machines.Machine, request: Any, mode: model.Mode) -> dict[str, Any]:
    """Up to v1.12. The modes that it takes all mean the same, so a try is permanent."""
    if mode in (_Mode.NO_REBOOT, _Mode.STAGED):
        text = f"apply configuration --mode='{mode.value}' is not supported in maintenance mode"
        raise refusals.Refusal(_Code.UNIMPLEMENTED, text)
    loaded = _load(machine, request.data, _Code.UNKNOWN, "failed to parse config: ")
    warnings = _check(machine, loaded, "configuration validation failed: ")
    if request.dry_run:
        return {
            "warnings": warnings,
            "mode_details": "Dry run summary:\nThe node has no config to compare with.",
        }
    machine.received.append(request.data)
    machine.log("took a config in maintenance mode")
    machine.store(loaded)
    machine.activate(loaded)
    if machine.configured:
        install.leave_maintenance(machine)
    return {"warnings": warnings}


def _load(machine: machines.Machine, data: bytes, code: refusals.Code, prefix: str = "") -> admission.Loaded:
    try:
        return admission.load(data, machine.release)
    except errors.TalmError as error:
        # The loader words its errors for a project, whose release is a pin.
        text = str(error).replace("this project pins", "this node runs")
        raise refusals.Refusal(code, prefix + text) from None


def _check(machine: machines.Machine, loaded: admission.Loaded, prefix: str = "") -> list[str]:
    installing = not machine.system_disk and not machine.in_container
    try:
        return admission.check(loaded.config, machine.release, machine.found, installing=installing)
    except errors.TalmError as error:
        raise refusals.Refusal(_Code.INVALID_ARGUMENT, prefix + str(error)) from None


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
    reason = f"this config change can't be applied in immediate mode\ndiff:\n{admission.diff(before, after)}"
    if mode is _Mode.AUTO:
        return _Mode.REBOOT, f": {reason}"
    raise refusals.Refusal(_Code.INVALID_ARGUMENT, reason)
