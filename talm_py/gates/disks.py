"""The disks that a config names, against those that the node has now."""

from collections.abc import Sequence

from .. import errors
from ..discovery import disks, facts, inventory, selectors
from ..project import nodefile
from . import model


def check_references(subject: model.Subject, findings: model.Findings) -> None:
    """Every disk path and selector, in CEL or not, whoever wrote it."""
    if not subject.release.reports_disks:
        return
    present = _disks(subject.live)
    for each in selectors.disk_selectors(subject.config, present, subject.machine.system_disk):
        # A path may also name an array, which is no physical disk.
        by_path = each.text.startswith("/")
        usable = [disk for disk in each.matches if disk.usable or (by_path and not disk.spec.get("readonly"))]
        if not usable:
            listed = disks.listing(subject.machine.disks)
            message = f"{each.owner} ({each.text}) matches no writable disk; the node has:\n{listed}"
            findings.refuse(model.Gate.RESOURCES, [errors.Problem(message, each.where, "pick one of these")])
        elif len(usable) > 1:
            message = (
                f"{each.owner} matches {', '.join(disk.path for disk in usable)}; the first that fits wins"
            )
            findings.warnings.append(errors.Problem(message, each.where, "select by WWID or serial"))


def check_install(subject: model.Subject, findings: model.Findings) -> None:
    """For a node in maintenance mode."""
    live, recorded = subject.machine, subject.recorded
    if live.system_disk:
        findings.notes.append(f"Talos is already installed on {live.system_disk}, and stays there")
        return
    disk = _target(subject, _disks(subject.live))
    if disk is None:
        return
    findings.notes.append(f"Talos will be written to {disk}")
    if recorded is None:
        return
    # A disk that the facts do not have cannot be the one that was reviewed.
    meant = _target(subject, recorded.disks)
    keys = [key for key in ("serial", "wwid") if meant is None or meant.text(key)]
    if recorded.disks and any(disk.text(key) != (meant.text(key) if meant else "") for key in keys):
        message = (
            f"the install disk is not the recorded one\n  now:      {disk}\n  recorded: {meant or 'none'}"
        )
        hint = f"if the disks have changed, run `talm-py template -f {subject.composed.file.file} -I -i`"
        findings.refuse(model.Gate.DISK, [errors.Problem(message, hint=hint)])
    candidates = disks.install_candidates(recorded)
    if _automatic(subject) and len(candidates) > 1 and model.Gate.DISK not in findings.skipped:
        listed = "\n".join(f"  {each}" for each in candidates)
        findings.questions.append(
            f"{disk.path} was picked automatically among:\n{listed}\nErase {disk.path}?"
        )


def _disks(found: facts.Facts) -> list[inventory.Disk]:
    """Virtual ones too, as Talos sees them all."""
    return [inventory.Disk(name=item.id, spec=item.spec) for item in found.all(facts.DISKS)]


def _target(subject: model.Subject, among: Sequence[inventory.Disk]) -> inventory.Disk | None:
    installs = (each for each in selectors.disk_selectors(subject.config, among) if each.installs)
    return next((disk for each in installs for disk in each.matches if not disk.spec.get("readonly")), None)


def _automatic(subject: model.Subject) -> bool:
    """Whether nobody chose it: not the values, a patch, an edit of the file, nor an earlier install."""
    config, rendering, recorded = subject.config, subject.composed.render, subject.recorded
    assert recorded is not None
    choice = (
        config.body("UnattendedInstallConfig").find("provisioning", "diskSelector", "match")
        or config.legacy.find("machine", "install", "diskSelector")
        or config.legacy.find("machine", "install", "disk")
    )
    if (
        not rendering.node.install_disk_is_automatic
        or choice is None
        or choice.source.layer != nodefile.CHART_LAYER
    ):
        return False
    meant = _target(subject, recorded.disks)
    return bool(meant and meant.path == rendering.node.install_disk)
