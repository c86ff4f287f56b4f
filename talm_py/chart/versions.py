"""Test versions against what a chart asks for. semver does the comparing."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..talos import versions

if TYPE_CHECKING:
    import semver

_CONSTRAINT = re.compile(r"\s*(>=|<=|!=|==?|[<>^~]|)\s*(v?\d[\w.+*-]*)\s*,?")
_HYPHEN = re.compile(r"(v?\d[\w.+*-]*) +- +(v?\d[\w.+*-]*)")
_ANY = re.compile(r"(?<![^\s|])[*xX](?![^\s|])")
_PARTS = ("major", "minor", "patch")


def kubernetes_minor(text: str) -> int | None:
    """Give the 35 of Kubernetes v1.35.4, or None if the text is no such version."""
    version = versions.parse(text, partial=True)
    return version.minor if version and version.major == 1 and "." in text else None


def satisfies(version: object, constraints: str) -> bool:
    """Test a version against Helm's constraints: `>=1.12 <1.14`, `^1.2`, `~1.2.3`, `1.12.x`, joined by `||`."""
    alternatives = _ANY.sub(">=0", _HYPHEN.sub(r">=\1 <=\2", constraints)).split("||")
    if any(_CONSTRAINT.sub("", each).strip() or not each.strip() for each in alternatives):
        raise ValueError(f"`{constraints}` is not a version constraint")
    return any(
        all(_holds(_parse(str(version)), *part) for part in _CONSTRAINT.findall(each))
        for each in alternatives
    )


def is_range(text: str) -> bool:
    """Tell whether a text is a range of versions."""
    try:
        satisfies("0.0.0", text)
    except ValueError:
        return False
    return True


def fits(version: str, constraints: str) -> bool:
    """Tell whether a chart's version is in a range. An empty range takes any, even a text that is no version."""
    return not constraints or (
        versions.parse(version, partial=True) is not None and satisfies(version, constraints)
    )


def newest_first(offered: Iterable[str]) -> list[str]:
    """Sort versions, and drop the texts that are none."""
    return sorted((each for each in offered if versions.parse(each, partial=True)), key=_parse, reverse=True)


def newest(offered: Iterable[str], constraints: str) -> str | None:
    """Choose from a repository's versions as Helm does: a pre-release only for a range that names one."""
    listed = newest_first(offered)
    if constraints in listed:
        return constraints
    alternatives = (constraints or "*").split("||")
    for_pre_releases = [each for each in alternatives if re.search(r"(?<![+\w.-])v?\d[\d.xX*]*-\w", each)]
    for version in listed:
        if any(
            satisfies(version, each)
            for each in (for_pre_releases if _parse(version).prerelease else alternatives)
        ):
            return version
    return None


def _parse(text: str) -> "semver.Version":
    version = versions.parse(text, partial=True)
    if version is None:
        raise ValueError(f"{text.removeprefix('v')} is not valid SemVer string")
    return version


def _holds(given: "semver.Version", relation: str, bound: str) -> bool:
    bound = re.sub(r"(\.[xX*])+(?=-|$)", "", bound)
    wanted, precision = _parse(bound), re.split("[-+]", bound)[0].count(".") + 1
    if relation in ("^", "~"):
        shared = min(precision, 2 if relation == "~" else 1 if wanted.major else 2 if wanted.minor else 3)
        return given >= wanted and _truncate(given, shared) == _truncate(wanted, shared)
    if precision < len(_PARTS):
        given, wanted = _truncate(given, precision), _truncate(wanted, precision)
    return given.match(("==" if relation in ("", "=") else relation) + str(wanted))


def _truncate(version: "semver.Version", precision: int) -> "semver.Version":
    """Keep the first numbers alone, since `1.12` stands for every 1.12 release, and for those before 1.12.0."""
    return version.finalize_version().replace(**dict.fromkeys(_PARTS[precision:], 0))
