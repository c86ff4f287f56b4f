"""The register of rules: which check runs on which kind, in which releases and modes."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from .. import contract as contracts
from . import fields

Check = Callable[[fields.Field], None]
MODES = ("metal", "cloud", "container")
# The kind of a rule across documents. It is given the v1alpha1 document, which may be absent.
WHOLE_CONFIG = ""


class _Rule(NamedTuple):
    check: Check
    kinds: tuple[str, ...]
    since: str
    before: str
    mode: str


_RULES: list[_Rule] = []


def rule(*kinds: str, since: str = "v1.3", before: str = "", mode: str = "") -> Callable[[Check], Check]:
    """Register a check for these kinds, in these releases.

    It needs no `since` for the release that brought the kind, or the fields that it reads.
    """

    def register(check: Check) -> Check:
        _RULES.append(_Rule(check, kinds, since, before, mode))
        return check

    return register


@functools.cache
def in_force(contract: contracts.Contract, mode: str) -> dict[str, list[Check]]:
    """Return the checks of a release and mode, by kind."""
    found: dict[str, list[Check]] = {}
    for each in _RULES:
        ended = each.before and contract.at_least(each.before)
        if contract.at_least(each.since) and not ended and each.mode in ("", mode):
            for kind in each.kinds:
                found.setdefault(kind, []).append(each.check)
    return found
