"""Which installer the values ask for: `image`, else `schematic`, else the preset's own for the pinned release."""

import functools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import errors
from ..yamltree import nodes
from . import contract as contracts
from . import schematic as schematics
from . import versions

if TYPE_CHECKING:
    import semver

_NOTHING = nodes.Map({}, nodes.Source("values.yaml"), 0)
_FACTORY = re.compile(r"(?:(https?)://)?((?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?)/?")
_PRE_RELEASE = re.compile(r"(?:alpha|beta|rc)\.[0-9]+")
_ONE_LINE = re.compile(r"[ -~]*")
# Text that Go's YAML library is sure to write as a plain `|` block.
_BLOCK = re.compile(r"[!-~](?:[ -~]*[!-~])?(?:\n+[ -~]*[!-~])*\n?")


@dataclass(frozen=True, kw_only=True)
class Choice:
    """The chosen installer. `build` is set for an Image Factory image; `explicit`, if `image` or `schematic` is."""

    image: str
    version: str
    build: schematics.Build | None = None
    explicit: bool
    notes: tuple[errors.Problem, ...] = ()


def _parse_release(text: str) -> "semver.Version | None":
    """Parse a version of the form that Talos publishes: `v1.N.N`, or an alpha, beta or rc of it."""
    version = versions.parse(text)
    if version is None or version.major != 1 or version.build:
        return None
    return version if not version.prerelease or _PRE_RELEASE.fullmatch(version.prerelease) else None


def release_of(image: str) -> str:
    """Return the Talos release that an image's tag names, or "" for a tag such as `latest` or a bare digest.

    A custom image may call itself by its whole tag, so compare with `versions.is_same_release`.
    """
    release = versions.parse_release(versions.image_tag(image))
    return versions.spell(release) if release else ""


def _is_older(version: str, pin: str) -> bool:
    release, exact = _parse_release(version), _parse_release(pin)
    if release is None or not pin:
        return False
    return release < exact if exact else release.minor < contracts.parse(pin).minor


@functools.lru_cache(maxsize=64)
def choose(values: nodes.Map, pin: str, running: str = "") -> Choice:
    """Choose the installer for a node's values. `running` is its release, which a project with no pin stays on."""
    given = values.find("schematic")
    if not isinstance(given, nodes.Map):
        if given is not None and given.data():
            raise errors.TalmError("`schematic` must be a mapping", where=given.where)
        given = _NOTHING
    settings = {key: node for key, node in given.entries.items() if node.data()}
    if values.text("image"):
        return _choose_named(values, settings, pin)
    version = _read_version(given, pin)
    stock_only = settings.keys() <= {"version"} and nodes.is_null(given.find("extensions"))
    if stock_only and (published := _find_published(values, version, pin or running)):
        image = f"{values.text('presetImage', 'repository')}:{published}"
        return Choice(image=image, version=published, explicit=bool(settings))
    if not version:
        exact = _parse_release(pin or running)
        version = versions.spell(exact) if exact else contracts.parse(pin).latest_release
    build = _read_build(given, version, values.scalars("presetImage", "extensions"))
    notes = _warn_of_missing_extensions(values, given, build)
    if stock_only and values.text("presetImage", "repository"):
        notes.append(_warn_unpublished(values, version))
    return Choice(
        image=build.installer, version=version, build=build, explicit=bool(settings), notes=tuple(notes)
    )


def _choose_named(values: nodes.Map, settings: dict[str, nodes.Node], pin: str) -> Choice:
    image, where = values.text("image"), values.entries["image"].where
    if settings:
        key, node = next(iter(settings.items()))
        raise errors.TalmError(
            f"`image` and `schematic.{key}` ({node.where}) are both set, and each names the installer",
            where=where,
            hint='keep one; a set or a node clears the other with `image: ""` or `schematic: null`',
        )
    version, notes = release_of(image), []
    if _is_older(version, pin):
        message = f"`image` installs Talos {version}, which is older than the pinned {pin}"
        notes.append(
            errors.Problem(message, where, "name a newer image, or lower talosVersion in Chart.yaml")
        )
    return Choice(image=image, version=version, explicit=True, notes=tuple(notes))


def _read_version(given: nodes.Map, pin: str) -> str:
    if not (text := given.text("version")):
        return ""
    where = given.entries["version"].where
    if (release := _parse_release(text)) is None:
        hint = f"write all three numbers, such as {contracts.parse(pin).latest_release}"
        raise errors.TalmError(
            f"`schematic.version` is not a full Talos release: {text}", where=where, hint=hint
        )
    if _is_older(text, pin):
        raise errors.TalmError(
            f"`schematic.version` is {text}, which is older than the pinned {pin}",
            where=where,
            hint="upgrade the nodes first, and raise talosVersion in Chart.yaml after",
        )
    return versions.spell(release)


def _find_published(values: nodes.Map, version: str, pin: str) -> str:
    """Find the release of the preset's own image: the one asked for, else the newest that fits the pin."""
    if not values.text("presetImage", "repository"):
        return ""
    known = sorted(
        filter(None, (_parse_release(item.text) for item in values.scalars("presetImage", "releases")))
    )
    if exact := _parse_release(version or pin):
        if exact in known:
            return versions.spell(exact)
        if version:
            return ""
    fitting = [versions.spell(each) for each in known if each.minor == contracts.parse(pin).minor]
    return fitting[-1] if fitting and not _is_older(fitting[-1], pin) else ""


def _warn_unpublished(values: nodes.Map, version: str) -> errors.Problem:
    return errors.Problem(
        f"{values.text('presetImage', 'repository')} is not known to exist for Talos {version}, "
        "so an Image Factory image with the preset's extensions takes its place",
        values.entries["presetImage"].where,
        "register it once with `talm-py schematic --submit`; or, if that tag exists, add it to `presetImage.releases`",
    )


def _warn_of_missing_extensions(
    values: nodes.Map, given: nodes.Map, build: schematics.Build
) -> list[errors.Problem]:
    needed = (item.text for item in values.scalars("presetImage", "extensions"))
    if not (missing := [name for name in needed if name not in build.schematic.extensions]):
        return []
    message = f"`schematic.extensions` leaves out {', '.join(missing)}, which the preset relies on"
    hint = "this list replaces `presetImage.extensions`; repeat them here, or remove them there"
    return [errors.Problem(message, given.entries["extensions"].where, hint)]


def _read_build(given: nodes.Map, version: str, preset_extensions: list[nodes.Scalar]) -> schematics.Build:
    for path, leaf in nodes.leaves(given):
        in_options = path[:2] == ("overlay", "options")
        text = leaf.text if isinstance(leaf, nodes.Scalar) else ""
        if not (_ONE_LINE.fullmatch(text) or (in_options and _BLOCK.fullmatch(text))):
            form = (
                "ASCII lines with no stray spaces or blank lines around them"
                if in_options
                else "one line of ASCII"
            )
            message = f"`schematic.{nodes.spell_path(path)}` must be {form}"
            raise errors.TalmError(message, where=leaf.where, hint="its ID could not be computed offline")
    factory = _FACTORY.fullmatch(given.text("factory") or schematics.FACTORY)
    # In an image's name, a bare word is an account on Docker Hub.
    if factory is None or not re.search(r"[.:]|^localhost$", factory[2]):
        hint = f"write it like {schematics.FACTORY}, with no path and no credentials"
        raise errors.TalmError(
            "`schematic.factory` is no address", where=given.entries["factory"].where, hint=hint
        )
    extensions = preset_extensions if nodes.is_null(given.find("extensions")) else given.scalars("extensions")
    overlay = given.get("overlay") or {}
    options = {key: value for key, value in (overlay.get("options") or {}).items() if value is not None}
    schematic = schematics.Schematic(
        extensions=tuple(item.text for item in extensions),
        kernel_args=tuple(item.text for item in given.scalars("kernelArgs")),
        overlay=overlay and overlay | {"options": options},
        meta=tuple((item.get("key"), item.text("value")) for item in given.maps("meta")),
        bootloader=given.text("bootloader"),
        well_known_certificates=bool(given.get("includeWellKnownCertificates")),
        sector_size=given.get("sectorSize") or 0,
    )
    return schematics.Build(
        schematic=schematic,
        version=version,
        platform=given.text("platform") or "metal",
        secure_boot=bool(given.get("secureBoot")),
        factory=f"{factory[1] or 'https'}://{factory[2]}",
    )
