"""Read which Talos and which extensions a node runs, and hold that against an installer image."""

import enum
import re
from typing import NamedTuple

from .. import errors
from ..api import client
from ..compose import images
from ..compose import node as composition
from ..machine import facts
from ..talos import installer, versions
from . import live

_EXTENSIONS = facts.Kind("ExtensionStatuses.runtime.talos.dev", "runtime")
# Listed among the extensions, though Talos adds them itself.
_SCHEMATIC, _MODULE_INDEX = "schematic", "modules.dep"


class Software(NamedTuple):
    """What a node calls its Talos, the version of each of its extensions by name, and its platform."""

    version: str
    extensions: dict[str, str]
    platform: str = ""


class Standing(enum.Enum):
    """How what a node runs stands to the project's installer. The values are what JSON output shows."""

    CURRENT = "current"
    DUE = "due"
    AHEAD = "ahead"
    UNKNOWN = "unknown"


class Verdict(NamedTuple):
    """A node's standing, and the reason in words.

    It `differs` if the node goes against something that the project says. A node that only goes against our
    default release is due or ahead all the same, but does not differ.
    """

    standing: Standing
    reason: str = ""
    differs: bool = False


async def read(node: client.Node) -> Software:
    """Ask a node what it runs."""
    version = await node.version() or ""
    listed = await live.list_if_known(node, _EXTENSIONS)
    found = (item.spec.get("metadata") or {} for item in listed if isinstance(item.spec, dict))
    extensions = {str(each["name"]): str(each.get("version") or "") for each in found if each.get("name")}
    metadata = await live.list_if_known(node, facts.PLATFORM)
    platforms = (str(item.spec.get("platform") or "") for item in metadata if isinstance(item.spec, dict))
    return Software(version, extensions, next(platforms, ""))


def judge_config(running: Software, composed: composition.Composed) -> Verdict:
    """As `judge`, for the installer of a composed config, which may name none."""
    try:
        return judge(running, composed.installer)
    except errors.TalmError as error:
        return Verdict(Standing.UNKNOWN, error.problems[0].message)


def judge(running: Software, image: images.Installer) -> Verdict:
    """Tell whether a node is current, due for an upgrade to the project's installer, or ahead of it.

    What is due never leads to an older release, and is no longer due after the upgrade.
    """
    has, wanted = versions.parse_release(running.version), versions.parse_release(image.version)
    if running.platform == installer.CONTAINER:
        return Verdict(Standing.UNKNOWN, "a container has no installer")
    if wanted is None:
        return Verdict(Standing.UNKNOWN, "the image's tag names no Talos release")
    if has is None:
        return Verdict(
            Standing.UNKNOWN, f"the node's version, {running.version or 'none'}, names no Talos release"
        )
    promised, schematic = promised_version(image), _describe_other_schematic(running, image)
    is_our_patch = image.is_default_release and has.minor == wanted.minor
    source = "the default release" if image.is_default_release else "the project's"
    if has > wanted and is_our_patch and not schematic:
        return Verdict(Standing.CURRENT)
    if has > wanted:
        reason = f"{running.version} is newer than {source}, {promised}"
        reason += f"; {schematic}" if schematic else ""
        return Verdict(Standing.AHEAD, reason, differs=bool(schematic) or not image.is_default_release)
    step = f"{running.version} to {promised}"
    if has < wanted and is_our_patch and not schematic:
        return Verdict(Standing.DUE, f"{step}, {source}")
    # Of two builds of one release, both must give their suffix to be told apart.
    is_other_build = running.version != promised and versions.spell(has) not in (running.version, promised)
    if reasons := [text for text in (step if has < wanted or is_other_build else "", schematic) if text]:
        return Verdict(Standing.DUE, "; ".join(reasons), differs=True)
    if running.version != promised:
        return Verdict(
            Standing.UNKNOWN, f"the tag says {promised}, and the node calls its Talos {running.version}"
        )
    return Verdict(Standing.CURRENT)


def promised_version(image: images.Installer) -> str:
    """Return the version that an image's tag promises, with any builder's suffix; "" if it names no release."""
    return "v" + versions.image_tag(image.image).removeprefix("v") if image.version else ""


def runs_image(running: Software, image: images.Installer) -> bool:
    """Tell whether a node is known to run an image."""
    return running.version == promised_version(image) and not _describe_other_schematic(running, image)


def describe_rollback(running: Software, image: images.Installer, old: str, *, installed: bool) -> str:
    """Say what shows that a node which ran `old` did not take an image; empty if nothing does.

    A tag is only a name, and a rollback leads to the old release, so any other release is the image's. The old one may
    be too: if the tag names none, only adds a suffix to it, or is too far off for the installer to have `installed` it.
    """
    promised = promised_version(image)
    if running.version == old and promised not in ("", old):
        before, after = versions.parse_release(old), versions.parse_release(promised)
        is_own_build = before is not None and before == after and old == versions.spell(before)
        is_too_far = before is not None and after is not None and not -1 <= after.minor - before.minor <= 2
        if not (is_own_build or (installed and is_too_far)):
            return f"the node runs {old}, not {promised}"
    return "the node runs another schematic" if _has_other_schematic(running, image) else ""


def warn_of_dropped(running: Software, image: images.Installer) -> list[errors.Problem]:
    """Warn of the node's extensions that an image lacks, or may lack."""
    at_risk = sorted(running.extensions.keys() - {_SCHEMATIC, _MODULE_INDEX} - _short_names(image))
    if not at_risk or _shares_schematic(running, image):
        return []
    verb = "may drop" if image.extensions is None else "would drop"
    message = f"the new image {verb} extensions that the node runs: {', '.join(at_risk)}"
    return [errors.Problem(message, hint="list those to keep under `schematic.extensions` in the values")]


def _describe_other_schematic(running: Software, image: images.Installer) -> str:
    """Say what shows that a node was not built as an image is; empty if nothing does."""
    if _has_other_schematic(running, image):
        return f"schematic {running.extensions[_SCHEMATIC][:12]} to {(_schematic_of(image) or '')[:12]}"
    missing = sorted(_short_names(image) - running.extensions.keys())
    return f"the node lacks {', '.join(missing)}" if missing and not _shares_schematic(running, image) else ""


def _schematic_of(image: images.Installer) -> str | None:
    found = re.search(r"/([0-9a-f]{64})[:@]", image.image)
    return found[1] if found else None


def _shares_schematic(running: Software, image: images.Installer) -> bool:
    return running.extensions.get(_SCHEMATIC, "") == _schematic_of(image)


def _has_other_schematic(running: Software, image: images.Installer) -> bool:
    both_named = _SCHEMATIC in running.extensions and _schematic_of(image) is not None
    return both_named and not _shares_schematic(running, image)


def _short_names(image: images.Installer) -> set[str]:
    return {name.rpartition("/")[2] for name in image.extensions or ()}
