"""Read the versions of Talos and Kubernetes, from text or from an image's tag, so that semver compares them."""

import functools
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import semver

# A release as Talos publishes it, then perhaps a builder's own suffix. Before v1.3 it is a builder's own numbering.
_TALOS_RELEASE = re.compile(
    r"v?(1\.(?:[3-9]|[1-9]\d{1,2})\.\d{1,4}(?:-(?:alpha|beta|rc)\.\d+)?)(?:[-+_].*)?", re.ASCII
)


@functools.lru_cache(maxsize=256)
def parse(text: str, *, partial: bool = False) -> "semver.Version | None":
    """Parse a version such as `v1.12.6` or `1.14.0-rc.1`, or return None if the text is not one.

    With `partial`, `v1.12` and `v1` count too, and the missing numbers are 0.
    """
    import semver  # `--help` and completion compare no versions

    text = text.strip().removeprefix("v")
    is_short = partial and text.replace(".", "").isdecimal()  # as in Talos, `v1.33-fat` is no version
    try:
        return semver.Version.parse(text, optional_minor_and_patch=is_short)
    except ValueError:
        return None


def parse_release(text: str) -> "semver.Version | None":
    """Parse the Talos release that a node's version or an installer's tag is built from, or return None.

    A builder's suffix is dropped: `v1.12.7-build3` is v1.12.7, and `v1.14.0-rc.1-4-gabc` is v1.14.0-rc.1.
    """
    match = _TALOS_RELEASE.fullmatch(text.strip())
    return parse(match[1]) if match else None


def is_same_release(one: str, other: str) -> bool:
    """Tell whether two versions or tags are built from the same release of Talos."""
    release = parse_release(one)
    return release is not None and release == parse_release(other)


def is_older_release(one: str, other: str) -> bool:
    """Tell whether `one` is built from an older release of Talos than `other`. False if either names none."""
    first, second = parse_release(one), parse_release(other)
    return first is not None and second is not None and first < second


def image_tag(image: str) -> str:
    """Return the tag of an image reference, without any digest, or "" if it has none."""
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def retag(image: str, tag: str) -> str:
    """Name an image under another tag, and with no digest."""
    return f"{image.partition('@')[0].removesuffix(f':{image_tag(image)}')}:{tag}"


def parse_image(image: str, *, partial: bool = False) -> "semver.Version | None":
    """Parse the version in an image's tag, or return None. The tag must start with `v`, as Talos insists.

    A suffix such as `-fat` reads as a pre-release; `finalize_version()` drops it.
    """
    tag = image_tag(image)
    return parse(tag, partial=partial) if tag.startswith("v") else None


def spell(version: "semver.Version") -> str:
    """Write a version as Talos and Kubernetes do, with a leading `v`."""
    return f"v{version}"
