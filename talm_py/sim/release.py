"""How the API of a running node differs between Talos releases."""

import re
from dataclasses import dataclass

from .. import errors
from ..talos import contract as contracts

OLDEST_MINOR = 9


@dataclass(frozen=True)
class Release:
    tag: str
    minor: int
    patch: int

    @property
    def contract(self) -> contracts.Contract:
        return contracts.Contract(self.minor)

    @property
    def checks_kubernetes_range(self) -> bool:
        return self.minor >= 11

    @property
    def needs_legacy_document(self) -> bool:
        return (self.minor, self.patch) >= (10, 1)

    @property
    def shows_stored_config(self) -> bool:
        return self.minor >= 10

    @property
    def quotes_config_yaml(self) -> bool:
        return self.minor >= 12

    @property
    def one_api(self) -> bool:
        """Maintenance mode is the normal API with the reader role, and not a small server of its own."""
        return self.minor >= 13

    @property
    def apply_can_reboot(self) -> bool:
        return self.minor < 14

    @property
    def lists_name_servers(self) -> bool:
        return self.minor >= 14

    @property
    def refuses_apply_while_rebooting(self) -> bool:
        return self.apply_can_reboot and self._has_backport(12, 9, then=3)

    @property
    def preserve_skips_etcd_check(self) -> bool:
        return self._has_backport(12, 9, then=4)

    def can_follow(self, running: "Release") -> bool:
        """The installer goes up by two minor releases at most, and down by one."""
        return -1 <= self.minor - running.minor <= 2

    def _has_backport(self, minor: int, patch: int, *, then: int) -> bool:
        """Whether this has a change that reached v1.MINOR at `patch`, and the next minor at `then`."""
        return self.patch >= patch if self.minor == minor else (self.minor, self.patch) >= (minor + 1, then)


def parse(version: str) -> Release:
    """A version with no patch number stands for the last release of that minor."""
    contract = contracts.parse(version)
    if contract.minor < OLDEST_MINOR:
        raise errors.TalmError(
            f"Talos {version} cannot be simulated", hint=f"the oldest simulated release is v1.{OLDEST_MINOR}"
        )
    tag = "v" + version.strip().removeprefix("v") if version.count(".") > 1 else contract.latest_release
    return Release(tag, contract.minor, int(re.findall(r"\d+", tag)[2]))
