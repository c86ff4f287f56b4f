"""What an installer's name tells: the platform and boot mode that it is built for, and whether it is published."""

import re
from typing import NamedTuple

from .. import errors
from . import contract as contracts
from . import decode, schematic, versions

_PUBLIC_FACTORY = schematic.FACTORY.partition("://")[2]
_SIDERO = "ghcr.io/siderolabs/"
_STOCK = f"{_SIDERO}installer"
_NO_INSTALLERS = tuple(_SIDERO + name for name in ("talos", "imager", "installer-base"))
_METAL_AND_UNSIGNED = (_STOCK, "ghcr.io/cozystack/cozystack/talos", "ghcr.io/aenix-io/cozystack/talos")
# Any host will do, as a mirror or a factory of one's own keeps the path.
_FACTORY_PATH = re.compile(r".+/(?:([A-Za-z0-9-]+)-)?installer(-secureboot)?/[0-9a-f]{64}")
_FIRST_SIGNED, _FIRST_WITH_PLATFORM, _FIRST_WITHOUT_STOCK = 5, 10, 14  # minor releases
_USE_FACTORY = "use an Image Factory installer, as talm-py does where neither `image` nor a patch names one"


class Target(NamedTuple):
    """The machines that an installer is built for. "" and None stand for what is not known."""

    platform: str = ""
    secure_boot: bool | None = None


def read_target(image: str) -> Target:
    """Read what an installer is built for from its name. A name of one's own tells nothing."""
    repository = _strip_tag(image)
    if match := _FACTORY_PATH.fullmatch(repository):
        return Target(match[1] or "metal", bool(match[2]))
    return Target("metal", secure_boot=False) if repository in _METAL_AND_UNSIGNED else Target()


def is_other_platform(target: Target, platform: str, release: str) -> bool:
    """Tell whether an installer of this release holds a kernel command line for another platform than this.

    Before v1.10 only a Secure Boot installer holds a command line at all.
    """
    version = versions.parse_release(release)
    if version and version.minor < _FIRST_WITH_PLATFORM and not target.secure_boot:
        return False
    names = {schematic.name_platform(each) for each in (target.platform, platform)}
    return len(names) > 1 and "" not in names


def is_other_boot_mode(target: Target, secure_boot: bool | None) -> bool:
    """Tell whether an installer is known to be unsigned for a node with Secure Boot, or the reverse."""
    return {target.secure_boot, secure_boot} == {True, False}


def warn_unpublished(image: str, where: errors.Location | None = None) -> list[errors.Problem]:
    """Warn of a name under which Sidero Labs publishes no installer. No registry is asked."""
    repository = _strip_tag(image)
    tag = "" if "@" in image else versions.image_tag(image)  # beside a digest, the tag is not looked up
    if repository in _NO_INSTALLERS:
        return [errors.Problem(f"{repository} is not an installer image", where, _USE_FACTORY)]
    fault = None
    if repository == _STOCK:
        fault = _find_stock_fault(tag)
    elif repository.startswith(f"{_PUBLIC_FACTORY}/"):
        fault = _find_factory_fault(repository, tag)
    if fault is None:
        return []
    return [errors.Problem(f"{image} is not published: {fault.message}", where, fault.hint)]


def _strip_tag(image: str) -> str:
    return image.partition("@")[0].removesuffix(f":{versions.image_tag(image)}")


def _find_stock_fault(tag: str) -> errors.Problem | None:
    release = versions.parse_release(tag)
    if release and release.minor >= _FIRST_WITHOUT_STOCK:
        return errors.Problem(f"that image ended with Talos v1.{_FIRST_WITHOUT_STOCK - 1}", hint=_USE_FACTORY)
    if release and not tag.startswith("v"):
        return errors.Problem("its tags start with `v`", hint=f"write v{tag}")
    return None


def _find_factory_fault(repository: str, tag: str) -> errors.Problem | None:
    target, release = read_target(repository), versions.parse_release(tag)
    if not target.platform or repository.count("/") != 2:
        hint = f"write it like {_PUBLIC_FACTORY}/metal-installer/ID:VERSION, with the ID's 64 digits"
        return errors.Problem("the factory has no installer at that path", hint=hint)
    if target.platform != target.platform.lower():
        return errors.Problem("an image's name has no capitals", hint=f"write {target.platform.lower()}")
    if schematic.name_platform(target.platform) not in schematic.PLATFORMS:
        hint = decode.suggest(target.platform, schematic.PLATFORMS) or (
            f"the platforms are {', '.join(schematic.PLATFORMS)}"
        )
        return errors.Problem(f"Talos has no known platform `{target.platform}`", hint=hint)
    if tag in ("", "latest"):
        return None
    if release is None or tag != versions.spell(release):
        example = versions.spell(release) if release else contracts.STABLE.latest_release
        return errors.Problem("the factory's tags are full releases", hint=f"write it like {example}")
    if release.prerelease and release.minor < contracts.NEWEST_MINOR:
        hint = f"use a release, such as {contracts.Contract(release.minor).latest_release}"
        return errors.Problem("the factory builds pre-releases of the newest minor release only", hint=hint)
    if target.secure_boot and release.minor < _FIRST_SIGNED:
        return errors.Problem(f"Secure Boot came with Talos v1.{_FIRST_SIGNED}")
    return None
