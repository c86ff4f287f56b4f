"""Hold an installer image against the node that it would be written to: platform, Secure Boot and release."""

from typing import NamedTuple

from .. import errors
from ..compose import images
from ..compose import node as composition
from ..machine import disks
from ..machine import facts as node_facts
from ..talos import config as configs
from ..talos import contract, image_names, installer, versions
from . import model

_UNATTENDED = "UnattendedInstallConfig"


class _Image(NamedTuple):
    """An installer as the gate sees it. `name` is for messages."""

    name: str
    target: image_names.Target
    release: str
    where: errors.Location | None = None


def check_apply(subject: model.Subject, findings: model.Findings) -> None:
    """Refuse a config whose installer does not fit the node, if it installs or names another image than before.

    A node that is installed runs no installer on an apply, so anything else is only a warning.
    """
    node, running = subject.live, subject.running
    installs = running is None and not node.system_disk
    image = _find_image(subject.composed, node, installs=installs)
    if image is None:
        return
    before = disks.read_install(running).image if running else None
    is_changed = running is not None and (before is None or before.text != image.name)
    keeps_platform = not installs and _keeps_platform(image, node, subject.config)
    older = _check_release(image, node)
    if installs or is_changed:
        _refuse_misfits(image, node, findings, keeps_platform=keeps_platform)
    else:
        findings.warnings += _check_platform(image, node, is_kept=keeps_platform)
        findings.warnings += _check_boot_mode(image, node)
    if installs:
        findings.refuse(model.Gate.INSTALLER, older)
    else:
        findings.warnings += older


def check_upgrade(
    wanted: images.Installer, node: node_facts.Facts, running: configs.Config, findings: model.Findings
) -> None:
    """Refuse an upgrade to an image for another platform or boot mode. `versions` judges the step in release."""
    if node.platform == installer.CONTAINER:
        return  # no image fits, and `upgrade` refuses it for what it is
    image = _Image(wanted.image, wanted.target, wanted.version)
    _refuse_misfits(image, node, findings, keeps_platform=_keeps_platform(image, node, running))


def check_recorded(composed: composition.Composed) -> list[errors.Problem]:
    """Report an installer that does not fit the node as its recorded facts have it."""
    node = composed.machine.facts
    if node is None or (image := _find_image(composed, node, installs=not node.system_disk)) is None:
        return []
    return [*_check_platform(image, node), *_check_boot_mode(image, node), *_check_release(image, node)]


def _find_image(composed: composition.Composed, node: node_facts.Facts, *, installs: bool) -> _Image | None:
    """Find the installer that a config names, or the one that Talos takes for an install that names none."""
    if node.platform == installer.CONTAINER:
        return None
    if written := composed.machine.install.image:
        found = composed.installer
        return _Image(found.image, found.target, found.version, composed.render.location(written.where))
    if not installs:
        return None
    platform = node.platform if composed.config.find(_UNATTENDED) else "metal"
    name = "the installer that Talos takes for a config that names none"
    return _Image(name, image_names.Target(platform, secure_boot=False), node.version, composed.file.where)


def _refuse_misfits(
    image: _Image, node: node_facts.Facts, findings: model.Findings, *, keeps_platform: bool
) -> None:
    other_platform = _check_platform(image, node, is_kept=keeps_platform)
    if keeps_platform:
        findings.warnings += other_platform
    else:
        findings.refuse(model.Gate.INSTALLER, other_platform)
    findings.refuse(model.Gate.INSTALLER, _check_boot_mode(image, node))
    # A build of one's own is metal and unsigned unless it was made otherwise, so only other nodes need a word.
    unshown = []
    if not image.target.platform and node.platform not in ("", "metal") and not keeps_platform:
        unshown.append(f"the platform {node.platform}")
    if image.target.secure_boot is None and node.secure_boot:
        unshown.append("Secure Boot")
    if unshown:
        message = f"the name of {image.name} does not tell whether it is built for {' and '.join(unshown)}"
        findings.warnings.append(errors.Problem(f"{message}, as the node needs", image.where))


def _keeps_platform(image: _Image, node: node_facts.Facts, config: configs.Config) -> bool:
    """Tell whether an installed node is known to boot with GRUB, and with a command line that is not the image's.

    An upgrade keeps the boot loader. An install picks it by the firmware, which the facts do not show.
    """
    if node.secure_boot is not False or node.spec(node_facts.SECURITY).get("bootedWithUKI"):
        return False
    if image.release and not contract.parse(image.release).uki_command_line:
        return True
    return not (config.find(_UNATTENDED) or config.legacy.get("machine", "install", "grubUseUKICmdline"))


def _check_platform(image: _Image, node: node_facts.Facts, *, is_kept: bool = False) -> list[errors.Problem]:
    if not image_names.is_other_platform(image.target, node.platform, image.release):
        return []
    outcome = (
        "GRUB keeps the node's platform, but only until the config sets `grubUseUKICmdline`"
        if is_kept
        else f"installed or upgraded with it, the node comes back as {image.target.platform}"
    )
    message = (
        f"the node's platform is {node.platform}, and {image.name} is for {image.target.platform}: {outcome}"
    )
    return [errors.Problem(message, image.where, _suggest_fitting(node))]


def _check_boot_mode(image: _Image, node: node_facts.Facts) -> list[errors.Problem]:
    if not image_names.is_other_boot_mode(image.target, node.secure_boot):
        return []
    message = (
        f"the node boots with Secure Boot, and {image.name} is not signed, so the firmware would refuse it"
        if node.secure_boot
        else f"the node boots without Secure Boot, and {image.name} is for Secure Boot"
    )
    return [errors.Problem(message, image.where, _suggest_fitting(node))]


def _suggest_fitting(node: node_facts.Facts) -> str:
    name = f"{node.platform.lower() or 'metal'}-installer{'-secureboot' * bool(node.secure_boot)}"
    return (
        f"use the factory's `{name}`, which `talm-py template -I` picks from the live node "
        "unless `image`, `schematic.platform`, `schematic.secureBoot` or a patch says otherwise"
    )


def _check_release(image: _Image, node: node_facts.Facts) -> list[errors.Problem]:
    if not versions.is_older_release(image.release, node.version):
        return []
    message = f"the config installs Talos {image.release}, which is older than the node's {node.version}"
    return [errors.Problem(message, image.where, installer.NAME_A_NEWER_RELEASE)]
