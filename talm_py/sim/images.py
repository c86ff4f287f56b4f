"""What an installer image holds, as far as its name tells."""

import re
from typing import NamedTuple

from .. import errors
from ..talos import versions
from . import release as releases

_FACTORY = re.compile(r"/(?:([a-z0-9-]+?)-)?installer(-secureboot)?/([0-9a-f]{64})(?:[:@]|$)")
_STOCK = re.compile(r"/siderolabs/installer(?:[:@]|$)")


class Installer(NamedTuple):
    """An installer. `platform` is empty where the name does not say, and the image then fits any node."""

    release: releases.Release | None
    platform: str = ""
    signed: bool = True
    schematic: str = ""


def read(image: str, version: str = "") -> Installer:
    """Read an image's name. `version` is the release inside, if that is not the tag."""
    version = version or (versions.image_tag(image) if versions.parse_image(image) else "")
    try:
        release = releases.parse(version) if version else None
    except errors.TalmError:
        release = None
    if name := _FACTORY.search(image):
        return Installer(release, name[1] or "metal", bool(name[2]), name[3])
    return Installer(release, "metal", signed=False) if _STOCK.search(image) else Installer(release)
