"""Read which Talos and which extensions a node runs, and hold that against an installer image."""

import re
from typing import NamedTuple

from .. import errors
from ..api import client
from ..compose import images
from ..machine import facts
from ..talos import versions
from . import live

_EXTENSIONS = facts.Kind("ExtensionStatuses.runtime.talos.dev", "runtime")
# Listed among the extensions, though Talos adds them itself.
_SCHEMATIC, _MODULE_INDEX = "schematic", "modules.dep"


class Software(NamedTuple):
    """What a node calls its Talos, and the version of each of its extensions by name."""

    version: str
    extensions: dict[str, str]


async def read(node: client.Node) -> Software:
    """Ask a node what it runs."""
    version = await node.version() or ""
    listed = await live.list_if_known(node, _EXTENSIONS)
    found = (item.spec.get("metadata") or {} for item in listed if isinstance(item.spec, dict))
    return Software(
        version, {str(each["name"]): str(each.get("version") or "") for each in found if each.get("name")}
    )


def promised_version(image: images.Installer) -> str:
    """Return the version that an image's tag promises, with any builder's suffix; "" if it names no release."""
    return "v" + versions.image_tag(image.image).removeprefix("v") if image.version else ""


def runs_image(running: Software, image: images.Installer) -> bool:
    """Tell whether a node is known to run an image."""
    if running.version != promised_version(image) or _has_other_schematic(running, image):
        return False
    return _shares_schematic(running, image) or _short_names(image) <= running.extensions.keys()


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
