"""Test versions against what a chart asks for. semver does the comparing."""

import re
from typing import TYPE_CHECKING

from ..talos import versions

if TYPE_CHECKING:
    import semver

_CONSTRAINT = re.compile(r"\s*(>=|<=|!=|==?|[<>^~]|)\s*(v?\d[\w.+*-]*)\s*,?")
_PARTS = ("major", "minor", "patch")


def kubernetes_minor(text: str) -> int | None:
    """Give the 35 of Kubernetes v1.35.4, or None if the text is no such version."""
    version = versions.parse(text, partial=True)
    return version.minor if version and version.major == 1 and "." in text else None


def satisfies(version: object, constraints: str) -> bool:
    """Test a version against Helm's constraints: `>=1.12 <1.14`, `^1.2`, `~1.2.3`, `1.12.x`, joined by `||`."""
    alternatives = constraints.split("||")
    if any(_CONSTRAINT.sub("", each).strip() or not each.strip() for each in alternatives):
        raise ValueError(f"`{constraints}` is not a version constraint")
    return any(
        all(_holds(_parse(str(version)), *part) for part in _CONSTRAINT.findall(each))
        for each in alternatives
    )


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
