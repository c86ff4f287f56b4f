"""The disks that a config names, against those that the node has now."""

from collections.abc import Iterator, Sequence

from .. import errors
from ..discovery import disks
from ..machine import disks as disk_model
from ..machine import facts
from ..machine import model as machines
from ..project import nodefile
from ..talos import config as configs
from . import model


def check_references(subject: model.Subject, findings: model.Findings) -> None:
    """Refuse a disk path or selector that matches no writable disk, and warn of one that matches several."""
    for problem, refuses in find_unclear_selectors(subject.resolved, subject.resolved.disk_selectors):
        if refuses:
            findings.refuse(model.Gate.RESOURCES, [problem])
        else:
            findings.warnings.append(problem)


def find_unclear_selectors(
    machine: machines.Machine, selectors: Sequence[disk_model.Selector]
) -> Iterator[tuple[errors.Problem, bool]]:
    """Report each selector that does not match exactly one disk, and whether it matches none."""
    for each in selectors if machine.release.reports_disks else ():
        # A path may also name an array, which is no physical disk.
        by_path = each.text.startswith("/")
        usable = [disk for disk in each.matches if disk.usable or (by_path and not disk.spec.get("readonly"))]
        if not usable:
            listed = disks.format_list([disk for disk in machine.disks if not disk.virtual])
            message = f"{each.owner} ({each.text}) matches no writable disk; the node has:\n{listed}"
            yield errors.Problem(message, each.where, "pick one of these"), True
        elif len(usable) > 1:
            paths = ", ".join(disk.path for disk in usable)
            message = f"{each.owner} matches {paths}; the first that fits wins"
            yield errors.Problem(message, each.where, "select by WWID or serial"), False


def check_install(subject: model.Subject, findings: model.Findings) -> None:
    """For a node in maintenance mode: name the disk that will be erased, and hold it against the recorded one."""
    live, recorded = subject.hardware, subject.recorded
    if live.system_disk:
        findings.notes.append(f"Talos is already installed on {live.system_disk}, and stays there")
        return
    disk = subject.resolved.install_disk
    if disk is None:
        return
    findings.notes.append(f"Talos will be written to {disk}")
    if recorded is None:
        # A generated file does not tell whether anybody chose its disk.
        if subject.composed.file.digest or _is_charts_choice(subject.resolved):
            _ask(
                findings,
                disk,
                disks.install_candidates(live),
                "cannot be checked without facts, and is one of",
            )
        return
    # A disk that the facts do not have cannot be the one that was reviewed.
    meant = subject.composed.machine.install_disk
    keys = [key for key in ("serial", "wwid") if meant is None or meant.text(key)]
    if recorded.disks and any(disk.text(key) != (meant.text(key) if meant else "") for key in keys):
        message = (
            f"the install disk is not the recorded one\n  now:      {disk}\n  recorded: {meant or 'none'}"
        )
        hint = f"if the disks have changed, run `talm-py template -f {subject.composed.file.file} -I -i`"
        findings.refuse(model.Gate.DISK, [errors.Problem(message, hint=hint)])
    if _is_automatic(subject):
        _ask(findings, disk, disks.install_candidates(recorded), "was picked automatically among")


def _ask(
    findings: model.Findings, disk: disk_model.Disk, among: Sequence[disk_model.Disk], doubt: str
) -> None:
    if len(among) > 1 and model.Gate.DISK not in findings.skipped:
        listed = "\n".join(f"  {each}" for each in among)
        findings.questions.append(f"{disk.path} {doubt}:\n{listed}\nErase {disk.path}?")


def check_encryption(subject: model.Subject) -> list[errors.Problem]:
    """Report a system volume whose encryption the config turns on or off.

    It compares by meaning, so a migration from the v1alpha1 fields to documents passes.
    """
    if subject.running is None:
        return []
    hint = "reset the node and apply with -i; or use --mode staged, and wipe that volume before the next boot"
    return [
        errors.Problem(
            f"the config turns encryption of {name} {'on' if after else 'off'}, "
            "and the volume that exists then fails at boot",
            hint=hint,
        )
        for name in ("STATE", "EPHEMERAL")
        if (after := _encrypts(subject.config, name)) != _encrypts(subject.running, name)
    ]


def _encrypts(config: configs.Config, name: str) -> bool:
    documents = (each for each in config.all("VolumeConfig") if each.name == name)
    legacy = config.legacy.text("machine", "systemDiskEncryption", name.lower(), "provider")
    return bool(legacy) or any(each.body.find("encryption", "keys") for each in documents)


def check_wipe(
    paths: Sequence[str], live: facts.Facts, recorded: facts.Facts | None, findings: model.Findings
) -> None:
    """Show each disk that a reset would wipe, and hold it against the facts: device names can change at a boot."""
    present, known = (
        {disk.path: disk for disk in disk_model.read(each)} if each else {} for each in (live, recorded)
    )
    system = live.system_disk
    for path in paths:
        disk, meant = present.get(path), known.get(path)
        if disk is None:
            if present:
                listed = disks.format_list(list(present.values()))
                findings.refusals.append(errors.Problem(f"there is no disk {path}; the node has:\n{listed}"))
        elif path == system:
            hint = "--wipe-mode system-disk wipes that one"
            findings.refusals.append(
                errors.Problem(f"{path} is the system disk, and no user disk", hint=hint)
            )
        elif meant and any(meant.text(key) not in ("", disk.text(key)) for key in ("serial", "wwid")):
            message = f"{path} is not the recorded disk\n  now:      {disk}\n  recorded: {meant}"
            findings.refuse(model.Gate.IDENTITY, [errors.Problem(message, hint="see `talm-py get disks`")])
        else:
            findings.notes.append(f"{disk} will be wiped")


def _is_charts_choice(machine: machines.Machine) -> bool:
    choice = machine.install.choice
    return choice is not None and choice.source.layer == nodefile.CHART_LAYER


def _is_automatic(subject: model.Subject) -> bool:
    """Whether nobody chose it: not the values, a patch, an edit of the file, nor an earlier install."""
    node = subject.composed.render.node
    if not (node.install_disk_is_automatic and _is_charts_choice(subject.resolved)):
        return False
    meant = subject.composed.machine.install_disk
    return bool(meant and meant.path == node.install_disk)
