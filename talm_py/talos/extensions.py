"""Hold a schematic's extensions against the official ones, which `tables/extensions.tsv` lists."""

import csv
import difflib
import functools
from collections.abc import Collection, Iterable
from typing import NamedTuple

from .. import errors
from ..yamltree import nodes
from . import contract as contracts
from . import schema

TABLE = schema.TABLES / "extensions.tsv"
_OWNER = "siderolabs"
# The other names that the Image Factory takes, for a release that has no extension of that name.
_ALIASES = {
    "amdgpu-firmware": "amdgpu",
    "gasket": "gasket-driver",
    "i915-ucode": "i915",
    "nonfree-kmod-nvidia": "nonfree-kmod-nvidia-lts",
    "nvidia-container-toolkit": "nvidia-container-toolkit-lts",
    "nvidia-open-gpu-kernel-modules": "nvidia-open-gpu-kernel-modules-lts",
    "talos-vmtoolsd": "vmtoolsd-guest-agent",
    "usb-modem": "usb-modem-drivers",
    "v4l-uvc": "v4l-uvc-drivers",
    "xe-guest-utilities": "xen-guest-agent",
}
_TYPO, _SIMILAR = 0.8, 0.6  # difflib's ratios


class Review(NamedTuple):
    """`wrong` are misspelt, or not made for the release. `unlisted` may only be newer than the table."""

    wrong: tuple[errors.Problem, ...] = ()
    unlisted: tuple[errors.Problem, ...] = ()


class _Span(NamedTuple):
    first: contracts.Contract
    last: contracts.Contract | None

    def covers(self, release: contracts.Contract) -> bool:
        return self.first <= release and (self.last is None or release <= self.last)


@functools.cache
def _read_table() -> dict[str, _Span]:
    lines = [line for line in TABLE.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    return {
        row["name"]: _Span(
            contracts.parse(row["first"]), contracts.parse(row["last"]) if row["last"] else None
        )
        for row in csv.DictReader(lines, delimiter="\t")
    }


def review(written: Iterable[nodes.Scalar], release: contracts.Contract) -> Review:
    """Report the extensions that the Image Factory is not known to have for a release."""
    wrong, unlisted = [], []
    for item in written:
        spans = _read_table()
        available = [name for name, span in spans.items() if span.covers(release)]
        owner, _, name = item.text.rpartition("/")
        if owner != _OWNER:
            # Another owner's name is for a factory of one's own to judge, unless it is a slip for ours.
            if _find_meant(owner.rpartition("/")[2], [_OWNER]) and (meant := _find_meant(name, spans)):
                wrong.append(_misspelt(item, meant))
        elif name in available or _ALIASES.get(name) in available:
            continue
        elif span := spans.get(name) or spans.get(_ALIASES.get(name, "")):
            since = f"came with {span.first}" if release < span.first else f"ended with {span.last}"
            message = (
                f"the extension `{item.text}` {since}, so the factory cannot build it for Talos {release}"
            )
            wrong.append(errors.Problem(message, item.where, _suggest(name, available)))
        elif meant := _find_meant(name, available) or _find_meant(name, spans):
            wrong.append(_misspelt(item, meant))
        else:
            message = f"`{item.text}` is not among the official extensions that this talm-py knows"
            hint = _suggest(name, available) or "if it is a newer one, nothing is wrong"
            unlisted.append(errors.Problem(message, item.where, hint))
    return Review(tuple(wrong), tuple(unlisted))


def _find_meant(name: str, official: Collection[str]) -> str | None:
    """Find the name that this is a slip for: a letter or two off, with letters swapped, or cut short."""
    close = difflib.get_close_matches(name, official, n=1, cutoff=_TYPO)
    swapped = (each for each in official if sorted(each) == sorted(name))
    longer = (each for each in official if len(name) > 2 and each.startswith(name))
    return next(iter([*close, *swapped, *longer]), None)


def _misspelt(item: nodes.Scalar, meant: str) -> errors.Problem:
    message = f"`{item.text}` is not a known official extension, so the factory may not build the installer"
    return errors.Problem(message, item.where, f"did you mean `{_OWNER}/{meant}`?")


def _suggest(name: str, official: Collection[str]) -> str | None:
    close = difflib.get_close_matches(name, official, n=1, cutoff=_SIMILAR)
    return f"the nearest name is `{_OWNER}/{close[0]}`" if close else None
