"""The disks that a config names, against those that the node has now."""

from collections.abc import Sequence

from .. import errors
from ..discovery import disks, inventory, selectors
from ..machine import facts
from ..project import nodefile
from ..talos import config as configs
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
        # A generated file does not tell whether anybody chose its disk.
        if subject.composed.file.digest or _charts_choice(subject.config):
            _ask(
                findings,
                disk,
                disks.install_candidates(live),
                "cannot be checked without facts, and is one of",
            )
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
    if _automatic(subject):
        _ask(findings, disk, disks.install_candidates(recorded), "was picked automatically among")


def _ask(findings: model.Findings, disk: inventory.Disk, among: Sequence[inventory.Disk], doubt: str) -> None:
    if len(among) > 1 and model.Gate.DISK not in findings.skipped:
        listed = "\n".join(f"  {each}" for each in among)
        findings.questions.append(f"{disk.path} {doubt}:\n{listed}\nErase {disk.path}?")


def switched_encryption(subject: model.Subject) -> list[errors.Problem]:
    """Compared by meaning, so a migration from the v1alpha1 fields to documents passes."""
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
    """Device names can change at a boot, so each disk is shown, and held against the facts."""
    present, known = ({disk.path: disk for disk in _disks(each)} if each else {} for each in (live, recorded))
    system = inventory.read(live).system_disk
    for path in paths:
        disk, meant = present.get(path), known.get(path)
        if disk is None:
            if present:
                listed = disks.listing(list(present.values()))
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


def _disks(found: facts.Facts) -> list[inventory.Disk]:
    """Virtual ones too, as Talos sees them all."""
    return [inventory.Disk(name=item.id, spec=item.spec) for item in found.all(facts.DISKS)]


def _target(subject: model.Subject, among: Sequence[inventory.Disk]) -> inventory.Disk | None:
    installs = (each for each in selectors.disk_selectors(subject.config, among) if each.installs)
    return next((disk for each in installs for disk in each.matches if not disk.spec.get("readonly")), None)


def _charts_choice(config: configs.Config) -> bool:
    choice = (
        config.body("UnattendedInstallConfig").find("provisioning", "diskSelector", "match")
        or config.legacy.find("machine", "install", "diskSelector")
        or config.legacy.find("machine", "install", "disk")
    )
    return choice is not None and choice.source.layer == nodefile.CHART_LAYER


def _automatic(subject: model.Subject) -> bool:
    """Whether nobody chose it: not the values, a patch, an edit of the file, nor an earlier install."""
    node, recorded = subject.composed.render.node, subject.recorded
    assert recorded is not None
    if not (node.install_disk_is_automatic and _charts_choice(subject.config)):
        return False
    meant = _target(subject, recorded.disks)
    return bool(meant and meant.path == node.install_disk)
