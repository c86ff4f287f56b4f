"""The disks that a config names, against those that the node has now."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import errors
from ..compose import node as composition
from ..discovery import disk_roles, disks, profile
from ..machine import disks as disk_model
from ..machine import facts
from ..machine import model as machines
from ..project import nodefile
from ..talos import config as configs
from . import model

# Recorded facts leave out arrays, mapped devices and pods' volumes, so a path to one may still be right.
_UNRECORDED = re.compile(r"/dev/(disk/by-id/)?(md|dm-|mapper/|loop|drbd|rbd|nbd)")


class _Doubt(NamedTuple):
    """What is wrong with a selector. It `fits` no disk, several, or one that is likely not meant."""

    selector: disk_model.Selector
    fits: Sequence[disk_model.Disk]
    problem: errors.Problem


def check_references(subject: model.Subject, findings: model.Findings) -> None:
    """Refuse a disk path or selector that matches no writable disk, and ask about one that may take the wrong one.

    What the node will not act on only gives a warning: a selector that it runs already, or an install that is done.
    """
    installed = bool(subject.running or subject.live.system_disk)
    for selector, fits, problem in _find_doubts(subject.resolved, installed=installed):
        is_done = selector.installs and installed
        if selector.takes_all:
            findings.warnings.append(problem)  # Talos waits for such a disk
        elif not fits and not (is_done and _is_install_unchanged(subject)):
            findings.refuse(
                model.Gate.RESOURCES, [_recall_disk(subject, problem) if selector.installs else problem]
            )
        elif is_done or model.Gate.DISK in findings.skipped or _runs_already(subject, selector):
            findings.warnings.append(problem)
        elif not selector.installs:  # `check_install` asks that one
            listed = disks.format_list(fits)
            findings.questions.append(
                f"{selector.owner} takes the first of these that has room:\n{listed}\nGo on?"
            )
    for selector in subject.resolved.disk_selectors:
        if selector.takes_all and (fits := _list_fitting(selector)) and not _runs_already(subject, selector):
            _ask_for_group(selector, fits, findings)


def _ask_for_group(
    selector: disk_model.Selector, fits: Sequence[disk_model.Disk], findings: model.Findings
) -> None:
    """mdadm is told to go ahead whatever it finds on a disk. LVM stops at a file system."""
    is_array = selector.document[0] == "RAIDArrayConfig"
    does = (
        "overwrites each of these that has no partitions" if is_array else "takes each of these that is blank"
    )
    text = f"{selector.owner} {does}:\n{disks.format_list(fits)}"
    if model.Gate.DISK in findings.skipped:
        findings.warnings.append(errors.Problem(text, selector.where))
    else:
        findings.questions.append(f"{text}\nGo on?")


def check_recorded(composed: composition.Composed) -> list[errors.Problem]:
    """Warn of each disk that `apply` would refuse, ask about or warn of, if the node still is as recorded."""
    machine = composed.machine
    doubts = _find_doubts(machine, installed=bool(machine.facts.system_disk)) if machine.facts else ()
    return [doubt.problem for doubt in doubts if not _UNRECORDED.match(doubt.selector.text)]


def _find_doubts(machine: machines.Machine, *, installed: bool) -> Iterator[_Doubt]:
    in_container = bool(machine.facts and machine.facts.in_container)
    for each in machine.disk_selectors if machine.release.reports_disks else ():
        if each.installs and in_container:
            continue
        fits = _list_fitting(each)
        if not fits:
            listed = disks.format_list([disk for disk in machine.disks if not disk.virtual])
            message = f"{each.owner} ({each.text}) matches no writable disk; the node has:\n{listed}"
            hint = "pick one of these"
            if each.installs and installed:
                hint += "; Talos is installed already, so only the next install reads it"
        elif len(fits) > 1 and not each.takes_all:
            message = (
                f"{each.owner} matches {', '.join(disk.path for disk in fits)}; the first that fits wins"
            )
            hint = "select by WWID or serial"
        elif each.installs and not installed and fits[0].on_usb:
            message = f"{each.owner} picks a USB disk, which may be the boot medium:\n  {fits[0]}"
            hint = "`apply` asks before it erases one"
        else:
            continue
        yield _Doubt(each, fits, errors.Problem(message, each.where, hint))


def _list_fitting(selector: disk_model.Selector) -> list[disk_model.Disk]:
    writable = [disk for disk in selector.matches if not disk.spec.get("readonly")]
    # A path may also name an array, which is no physical disk.
    fits = [disk for disk in writable if disk.usable or selector.text.startswith("/")]
    # An install takes its first match, whatever that is.
    return [writable[0], *fits] if selector.installs and fits and fits[0] is not writable[0] else fits


def _recall_disk(subject: model.Subject, problem: errors.Problem) -> errors.Problem:
    """Add to a refusal which disk the config took when the facts were recorded."""
    meant = subject.composed.machine.install_disk
    if meant is None or not meant.usable:
        return problem
    message = f"{problem.message}\nthe recorded install disk is gone:\n  {meant}"
    return errors.Problem(message, problem.where, _refresh_hint(subject))


def _refresh_hint(subject: model.Subject) -> str:
    flags = "-I" if subject.running else "-I -i"
    return f"if the disks have changed, run `talm-py template -f {subject.composed.file.file} {flags}`"


def _runs_already(subject: model.Subject, selector: disk_model.Selector) -> bool:
    running = subject.change.old.disk_selectors if subject.change.old else []
    return any((each.owner, each.text) == (selector.owner, selector.text) for each in running)


def _is_install_unchanged(subject: model.Subject) -> bool:
    install = subject.resolved.install
    if subject.running is None:
        # On a disk image there is nothing to compare with, and Talos itself insists only that a diskSelector match.
        return install.device is not None
    old, new = disk_model.read_install(subject.running).choice, install.choice
    return bool(old and new and old.data() == new.data())


def check_install(subject: model.Subject, findings: model.Findings) -> None:
    """For a node in maintenance mode: name the disk that will be erased, and hold it against the recorded one.

    If that disk may not be the one that is meant, ask.
    """
    if installed_on := subject.live.system_disk:
        findings.notes.append(f"Talos is already installed on {installed_on}, and stays there")
        return
    disk = subject.resolved.install_disk
    if disk is None or subject.live.in_container:
        return
    findings.notes.append(f"Talos will be written to {disk}")
    findings.refuse(model.Gate.DISK, _compare_with_record(subject, disk))
    if model.Gate.DISK not in findings.skipped and (reasons := list(_reasons_to_ask(subject, disk))):
        said = (f"{disk.path} {reason}:\n{disks.format_list(among)}\n" for reason, among in reasons)
        findings.questions.append(f"{''.join(said)}Erase {disk.path}?")


def _compare_with_record(subject: model.Subject, disk: disk_model.Disk) -> list[errors.Problem]:
    if not (subject.recorded and subject.recorded.disks):
        return []
    # A disk that the facts do not have cannot be the one that was reviewed.
    meant = subject.composed.machine.install_disk
    keys = [key for key in ("serial", "wwid") if meant is None or meant.text(key)]
    if all(disk.text(key) == (meant.text(key) if meant else "") for key in keys):
        return []
    message = f"the install disk is not the recorded one\n  now:      {disk}\n  recorded: {meant or 'none'}"
    return [errors.Problem(message, hint=_refresh_hint(subject))]


def _reasons_to_ask(
    subject: model.Subject, disk: disk_model.Disk
) -> Iterator[tuple[str, Sequence[disk_model.Disk]]]:
    """Give each reason to doubt the install disk, with the disks to show."""
    machine = subject.resolved
    selector = next(each for each in machine.disk_selectors if each.installs)
    if len(fits := _list_fitting(selector)) > 1:
        yield f"is the first of the disks that {selector.owner} ({selector.text}) matches", fits
    elif subject.recorded is None:
        # A generated file does not tell whether anybody chose its disk.
        is_unsure = subject.composed.file.digest or _is_charts_choice(machine)
        if is_unsure and len(among := disks.install_candidates(subject.hardware)) > 1:
            yield "cannot be checked without facts, and is one of", among
    elif len(among := _list_passed_over(subject, subject.recorded)) > 1:
        yield "was picked automatically among", among
    ignored = machine.install.shadowed
    is_patched = ignored and ignored.source.layer != nodefile.CHART_LAYER and _is_charts_choice(machine)
    if ignored and is_patched and not disk.is_at(ignored.text):
        yield (
            f"is the chart's choice, which wins over {ignored.text} ({ignored.where})",
            subject.hardware.disks,
        )
    if disk.on_usb:
        others = (each for each in subject.hardware.disks if each.name != disk.name and each.usable)
        yield "is a USB disk, and may be the boot medium; the node has", [disk, *others]


def _list_passed_over(subject: model.Subject, recorded: profile.Profile) -> list[disk_model.Disk]:
    """List the disks that the chart chose among, or none if a role, a patch, an edit or an earlier install chose."""
    node, meant = subject.composed.render.node, subject.composed.machine.install_disk
    is_chosen = recorded.system_disk or disk_roles.with_role(node.disk_roles, disk_roles.SYSTEM)
    if is_chosen or not (_is_charts_choice(subject.resolved) and meant and meant.path == node.install_disk):
        return []
    taken = {each.disk.name for each in node.disk_roles}
    then = disks.install_candidates(recorded, taken)
    # The node may have a disk that its facts lack, and which would have been the better choice.
    now = disks.install_candidates(subject.hardware, taken)
    return now if len(now) > 1 else then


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
